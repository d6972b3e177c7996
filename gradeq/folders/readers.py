"""One way to read a run, whether it is in a folder or in the store."""

from collections.abc import AsyncIterator, Collection
from pathlib import Path

from common.errors import GradeqError, InputError
from common.records.episodes import Episode, slug
from common.records.labels import Audit, Label
from common.records.runs import Run
from common.records.summaries import Summary
from common.records.tasks import Task
from common.store.redis_store import Store
from common.store.reviewing import Sight, grades_seen
from gradeq.folders.kept_files import Kept
from gradeq.folders.run_folder import RunFolder, default_folder


class Regraded(GradeqError):
    """The grades that were read may not be by the rules that were read."""


class FolderReader:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.run, self.directory = self.folder.run, path

    async def tasks(self) -> AsyncIterator[Task]:
        for task in self.folder.tasks():
            yield task

    async def episodes(self, ids: Collection[str] | None = None) -> AsyncIterator[Episode]:
        for episode in self.folder.checked_episodes({task.id for task in self.folder.tasks()}):
            if ids is None or episode.id in ids:
                yield episode

    def summaries(self) -> AsyncIterator[Episode]:
        """Every episode, in the form that is quickest to read."""
        return self.episodes()

    async def episode(self, wanted: str) -> tuple[Task, Episode]:
        """A task's id stands for its first episode."""
        tasks = {task.id: task for task in self.folder.tasks()}
        for episode in self.folder.checked_episodes(tasks):
            if wanted in (episode.id, episode.task_id):
                return tasks[episode.task_id], episode
        raise InputError(
            f"{self.directory} has no episode {wanted!r}. The first column of its results.csv lists them."
        )

    async def figure(self, name: str) -> bytes | None:
        file = self.directory / "figures" / Path(name).name
        return file.read_bytes() if file.is_file() else None

    async def content(self, kept: Kept) -> bytes | None:
        return kept.from_folder(self.directory)

    async def labels(self) -> list[Label]:
        return list(self.folder.labels())

    async def audits(self) -> list[Audit]:
        return list(self.folder.audits())

    async def grades_seen(self) -> set[Sight]:
        """A folder knows only what its labels say."""
        return set()

    async def add(self, labels: Collection[Label], audits: Collection[Audit]) -> None:
        """The only method that writes. It skips what the run already has."""
        self.folder.add(labels, audits)


class StoreReader:
    """Other commands may change the run meanwhile. What is read fits together, or reading fails."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._name = store, run.name
        self.run, self.folder, self.directory = run, None, default_folder(run.name)
        self._task_ids: set[str] | None = None

    async def refresh(self) -> None:
        self.run, self._task_ids = await self._present_run(), None

    async def tasks(self) -> AsyncIterator[Task]:
        ids = set()
        async for task in self._store.tasks(self._name):
            ids.add(task.id)
            yield task
        self._task_ids = ids

    def _has_task(self, task_id: str) -> bool:
        """A task that was added after the tasks were read is left out, with its episodes."""
        return self._task_ids is None or task_id in self._task_ids

    async def episodes(self, ids: Collection[str] | None = None) -> AsyncIterator[Episode]:
        async for episode in self._store.episodes(self._name, ids):
            if self._has_task(episode.task_id):
                yield episode
        await self._require_same_rules()

    async def summaries(self) -> AsyncIterator[Summary]:
        async for summary in self._store.summaries(self._name):
            if self._has_task(summary.task_id):
                yield summary
        await self._require_same_rules()

    async def _present_run(self) -> Run:
        if (run := await self._store.run(self._name)).created != self.run.created:
            raise GradeqError(f"Run {self._name} was deleted and made anew while it was being read.")
        return run

    async def _require_same_rules(self) -> None:
        if not self.run.grades_like(await self._present_run()):
            raise Regraded(f"Run {self._name} was regraded while it was being read. Try again.")

    async def episode(self, wanted: str) -> tuple[Task, Episode]:
        if wanted.count(":") != 2:
            ids = await self._store.episode_ids(self._name)
            wanted = next((each for each in ids if each.startswith(f"{slug(wanted)}:")), wanted)
        episode = await self._store.episode(self._name, wanted)
        return await self._store.task(self._name, episode.id), episode

    async def figure(self, name: str) -> bytes | None:
        return await self._store.figure(self._name, name)

    async def content(self, kept: Kept) -> bytes | None:
        return await kept.from_store(self._store, self._name)

    async def labels(self) -> list[Label]:
        return await self._store.labels(self._name)

    async def audits(self) -> list[Audit]:
        return await self._store.audits(self._name)

    async def grades_seen(self) -> set[Sight]:
        return await grades_seen(self._store, self._name)

    async def add(self, labels: Collection[Label], audits: Collection[Audit]) -> None:
        await self._store.add_labels(self._name, labels)
        await self._store.add_audits(self._name, audits)


RunReader = FolderReader | StoreReader
"""`folder` is None for a run in the store. `directory` is where files made from the run go by default."""
