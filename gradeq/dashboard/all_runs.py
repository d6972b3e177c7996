"""Figures that need many runs: the accuracies of the Runs table, and a run's history."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress

from common.store.feed import RunVersion, run_version
from common.store.redis_store import NoSuchRun, Store
from gradeq.analysis.data import Json, RunData, load, with_all_spending
from gradeq.analysis.history import by_tasks, series
from gradeq.dashboard.background import Background
from gradeq.dashboard.run_index import Indexes, RunIndex, headlines, whole_run
from gradeq.folders.readers import Regraded, StoreReader


class AllRuns:
    """A run that nobody looks at is read for its figures and let go. It is read again only if it changes.

    `stamp` changes when any run does.
    """

    def __init__(self, store: Store, indexes: Indexes, stamp: Callable[[], Hashable]) -> None:
        self._store, self._indexes, self._stamp = store, indexes, stamp
        self.accuracy: dict[str, list[Json]] = {}
        """By run, for those that `reading` has reached."""
        self.reading = Background(self._read_accuracy, stamp)
        self._accuracy_at: dict[str, Hashable] = {}
        self._fingerprints: dict[Hashable, set[str]] = {}

    async def _versions(self) -> dict[str, RunVersion]:
        """Newest first. Labels and explanations change none of these figures."""
        names = await self._store.run_names()
        found = await asyncio.gather(*(run_version(self._store, name) for name in names))
        return {
            name: version._replace(labels=0, audits=0, explained=0)
            for name, version in zip(names, found, strict=True)
            if version
        }

    async def _data(self, name: str) -> RunData:
        if index := await self._indexes.if_held(name):
            return index.data(ordered=True)
        with whole_run(name):
            return await load(StoreReader(self._store, await self._store.run(name)))

    async def _read_accuracy(self) -> None:
        versions = await self._versions()
        for name in self.accuracy.keys() - versions.keys():
            del self.accuracy[name], self._accuracy_at[name]
        for name, version in versions.items():
            if self._accuracy_at.get(name) != version:
                self.accuracy[name], self._accuracy_at[name] = await self._headlines(name), version

    async def _headlines(self, name: str) -> list[Json]:
        """Nothing for a run that is damaged, or is being deleted or regraded."""
        with suppress(NoSuchRun, Regraded):
            if index := await self._indexes.if_held(name):
                return await index.accuracy.fresh()
            return await asyncio.to_thread(headlines, await self._data(name))
        return []

    def history(self, index: RunIndex) -> Background[Json]:
        """The series of `gradeq history` that holds this run."""
        last: tuple[dict[str, RunVersion], Json] | None = None

        async def work() -> Json:
            nonlocal last
            related = await self._related(index.name)
            if last is None or last[0] != related:
                runs = [await self._data(name) for name in related]
                runs = [await with_all_spending(each, StoreReader(self._store, each.run)) for each in runs]
                last = related, await asyncio.to_thread(series, runs)
            return last[1]

        return index.background.get("history", lambda: Background(work, self._stamp))

    async def _related(self, name: str) -> dict[str, RunVersion]:
        """Oldest first."""
        versions, created, tasks = await self._versions(), {}, {}
        known: dict[Hashable, set[str]] = {}
        for each, version in versions.items():
            key = each, version.created, version.tasks
            with suppress(NoSuchRun):
                own = self._fingerprints.get(key) or {
                    task.fingerprint async for task in self._store.tasks(each)
                }
                created[each] = (await self._store.run(each)).created
                tasks[each] = known[key] = own
        self._fingerprints = known
        if name not in created:
            raise NoSuchRun(f"Run {name} is being deleted.")
        names = sorted(created, key=created.__getitem__)
        places = next(own for own in by_tasks([tasks[each] for each in names]) if names.index(name) in own)
        return {names[place]: versions[names[place]] for place in places}
