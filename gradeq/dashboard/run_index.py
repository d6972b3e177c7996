"""One run as the dashboard holds it, kept current by reading only what has changed."""

import asyncio
import gc
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from common.batches import batches
from common.records.labels import Audit, Label
from common.records.runs import Run
from common.records.summaries import Summary
from common.rules import count_rules
from common.store.explanations import current_explanations
from common.store.feed import RunVersion, changed_between, run_version
from common.store.redis_store import NoSuchRun, Store
from gradeq.analysis.data import Json, RunData
from gradeq.analysis.rows import TaskRow, summary_row, task_row
from gradeq.analysis.sections.accuracy import headline
from gradeq.dashboard.background import BackgroundJobs
from gradeq.dashboard.cached import Cached
from gradeq.dashboard.calibration import Calibrator
from gradeq.dashboard.episode_index import EpisodeIndex
from gradeq.folders.readers import Regraded
from gradeq.review.audit import latest_audit

_BATCH = 500
"""Episodes read between two turns of the event loop."""
_LARGE = 10_000


@contextmanager
def whole_run(name: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValidationError) as error:
        raise NoSuchRun(f"Part of run {name} is missing from the store. Is it being deleted?") from error


def headlines(data: RunData) -> list[Json]:
    return [{"name": each.variant.name, **headline(each)} for each in data.variants]


class RunIndex:
    def __init__(self, store: Store, run: Run, created: bytes) -> None:
        self.store, self.run, self.name = store, run, run.name
        self.run_version = RunVersion(created)
        self._revision = b""
        self.episodes = EpisodeIndex()
        self.tasks: dict[str, TaskRow] = {}
        self.tasks_by_rule: dict[str, int] = {}
        self.task_places: dict[str, int] = {}
        self.labels: list[Label] = []
        self.audits: list[Audit] = []
        self.background = BackgroundJobs()
        self.accuracy = Cached(self._accuracy, lambda: self.episodes.version)
        self._calibrator = Calibrator(store)
        self.calibration = Cached(self._calibration, lambda: (self.version, self.run_version.revision))
        self.explanations = Cached(
            lambda: current_explanations(store, self.name),
            lambda: (self.episodes.version, self.run_version.explained),
        )

    @property
    def version(self) -> tuple[object, ...]:
        return self.run_version.created, self.episodes.version, len(self.labels), len(self.audits)

    @property
    def audit(self) -> Audit | None:
        return latest_audit(self.audits)

    async def catch_up(self, now: RunVersion) -> None:
        """Safe to repeat after a failure at any point: the version moves last.

        An index holds the grades of one set of rules only. It raises Regraded once the run has others.
        """
        store, name, last = self.store, self.name, self.run_version
        await self._read_run(now)
        if now.tasks != last.tasks:
            await self._read_tasks()
        if not last.revision:
            async for summaries in store.unordered_summaries(name):
                await self._put(summaries)
            await self._read_run(await run_version(store, name))
        else:
            if now.episodes != last.episodes:
                await self._read([each for each in await store.statuses(name) if not self.episodes.get(each)])
            await self._read(await changed_between(store, name, last.changes, now.changes))
        if now.labels != last.labels:
            self.labels = self.labels + await store.labels(name, len(self.labels))
        if now.audits != last.audits:
            self.audits = await store.audits(name)
        self.run_version = now
        if now.episodes - last.episodes > _LARGE:
            # Each full collection would otherwise walk these rows, and stall every page meanwhile.
            gc.freeze()

    def task_of(self, episode: str) -> TaskRow | None:
        """None unless the episode is scored."""
        row = self.episodes.get(episode)
        return self.tasks[row.task_id] if row and row.correct is not None else None

    async def _read_run(self, now: RunVersion | None) -> None:
        if now and now.revision != self._revision:
            if not (run := await self.store.run(self.name)).grades_like(self.run):
                raise Regraded
            self.run, self._revision = run, now.revision

    async def _read_tasks(self) -> None:
        rules = self.run.rules
        self.tasks = {task.id: task_row(task, rules) async for task in self.store.tasks(self.name)}
        self.tasks_by_rule = count_rules(task.rule_in_words for task in self.tasks.values())
        self.task_places = {task: place for place, task in enumerate(self.tasks)}

    async def _read(self, episodes: Iterable[str]) -> None:
        for batch in batches(episodes, _BATCH):
            summaries = [each async for each in self.store.summaries(self.name, batch)]
            await self._read_run(await run_version(self.store, self.name))
            await self._put(summaries)

    async def _put(self, summaries: Iterable[Summary]) -> None:
        protocol = self.run.rules.protocol
        variants = {variant.name: place for place, variant in enumerate(self.run.variants)}
        for each in summaries:
            if each.task_id not in self.tasks:
                await self._read_tasks()
            row = summary_row(each, self.tasks[each.task_id], protocol)
            self.episodes.put(row, self.task_places[row.task_id], variants.get(row.variant, len(variants)))

    def data(self, *, ordered: bool = False) -> RunData:
        """A snapshot, which another thread may read. It takes longer to have it `ordered` as commands do."""
        rows = self.episodes.in_stored_order() if ordered else list(self.episodes.rows)
        return RunData(self.run, self.tasks, rows, self.labels, self.audits)

    async def _accuracy(self) -> list[Json]:
        return await asyncio.to_thread(headlines, self.data())

    async def _calibration(self) -> Json:
        return await self._calibrator.calibrate(self.data(ordered=True)) if self.labels else {}


class Indexes:
    """The runs that people look at. However many ask, each is compared with Redis a few times a second."""

    _LOOKS_A_SECOND = 5
    _KEPT = 12

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: dict[str, RunIndex] = {}
        self._looks: dict[str, Cached[None]] = {}
        self._writes = 0

    async def get(self, name: str, *, exact: bool = False) -> RunIndex:
        """`exact` waits for all that is stored by now, however long that takes."""
        self._writes += exact
        look = self._looks.pop(name, None) or Cached(lambda: self._look(name), self._moment, rest=0)
        self._looks[name] = look
        try:
            await (look.fresh() if exact or name not in self._held else look.recent())
        except NoSuchRun:
            self.forget(name)
            raise
        if name not in self._held:
            self._looks.pop(name, None)
            return await self.get(name)
        if len(self._looks) > self._KEPT:
            self.forget(next(iter(self._looks)))
        return self._held[name]

    async def if_held(self, name: str) -> RunIndex | None:
        """For work on many runs, which would push out those that people look at."""
        return await self.get(name, exact=True) if name in self._looks else None

    def forget(self, name: str) -> None:
        self._looks.pop(name, None)
        if self._held.pop(name, None):
            # Frozen objects are never collected.
            gc.unfreeze()

    def keep_only(self, names: Iterable[str]) -> None:
        for name in self._held.keys() - names:
            self.forget(name)

    def _moment(self) -> tuple[int, int]:
        return int(time.monotonic() * self._LOOKS_A_SECOND), self._writes

    async def _look(self, name: str) -> None:
        index, now = self._held.get(name), await run_version(self._store, name)
        if not (index and now and now.continues(index.run_version)):
            self._held.pop(name, None)
            run = await self._store.run(name)
            if not now:
                raise NoSuchRun(f"Run {name} is being deleted.")
            index = RunIndex(self._store, run, now.created)
        try:
            with whole_run(name):
                await index.catch_up(now)
        except Regraded:
            self._held.pop(name, None)
            await self._look(name)
        else:
            self._held[name] = index
