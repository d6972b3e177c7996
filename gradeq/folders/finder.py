"""A run wherever the user has it: in a folder, in the store, or in both."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from common.errors import GradeqError, InputError
from common.records.labels import Audit, Label
from common.records.runs import Run
from common.store.redis_store import Store
from common.store.reviewing import Sight
from gradeq.connect import connect, has_store
from gradeq.console.terminal import warn
from gradeq.folders.readers import FolderReader, RunReader, StoreReader
from gradeq.folders.run_folder import RunFolder, default_folder, distinct

_SHORT_TIMEOUT = 2
"""Seconds to wait for a store that a command can do without."""


class Source(NamedTuple):
    """Episodes come from the place that the user named. Labels and audits come from every copy."""

    reader: RunReader
    others: tuple[RunReader, ...] = ()
    """The same run in other places."""

    @property
    def folder(self) -> RunFolder | None:
        return next((copy.folder for copy in (self.reader, *self.others) if copy.folder), None)

    async def labels(self) -> list[Label]:
        return distinct([each for copy in (self.reader, *self.others) for each in await copy.labels()])

    async def audits(self) -> list[Audit]:
        return distinct([each for copy in (self.reader, *self.others) for each in await copy.audits()])

    async def grades_seen(self) -> set[Sight]:
        return {each for copy in (self.reader, *self.others) for each in await copy.grades_seen()}

    async def add(self, labels: Iterable[Label] = (), audits: Iterable[Audit] = ()) -> None:
        """Every copy gets these, and any that only another copy had."""
        labels, audits = [*await self.labels(), *labels], [*await self.audits(), *audits]
        for copy in (self.reader, *self.others):
            await copy.add(labels, audits)


def is_folder(text: str | Path) -> bool:
    return os.path.isfile(os.path.join(text, "run.json"))  # noqa: PTH113, PTH118 (never raises, whatever the text)


class Finder(AsyncExitStack):
    """Finds runs by folder or name. It opens the store at most once, and only if there is one."""

    def __init__(self, redis: str | None) -> None:
        super().__init__()
        self._redis = redis
        self._store: Store | None = None

    async def store(self, timeout: float = 30) -> Store | None:
        if self._store is None and has_store(self._redis):
            self._store = await self.enter_async_context(connect(self._redis, timeout))
        return self._store

    async def find(self, text: str) -> RunReader:
        """A folder, else a run in the store, else the folder that a run of this name gets."""
        if is_folder(text) or "/" in text:
            return FolderReader(Path(text))
        if stored := await self.in_store(text):
            return stored
        if is_folder(default_folder(text)):
            return FolderReader(default_folder(text))
        known = ", ".join((await self._store.run_names())[:10]) if self._store else ""
        hint = f"The latest runs are: {known}." if known else "Check --redis and GRADEQ_HOME."
        raise InputError(f"{text!r} is neither a run folder nor a run in the store. {hint}")

    async def find_all(self, texts: Sequence[str]) -> list[RunReader]:
        """Those named, or else all in the store and in runs/. A run that is in two places counts once."""
        if not texts:
            stored = await store.run_names() if (store := await self.store()) else []
            folders = filter(is_folder, sorted(default_folder("").glob("*")))
            texts = [*stored, *map(str, folders)]
        if not texts:
            raise InputError(
                "There is no run in the store or in runs/. Name the run folders, or check --redis."
            )
        found: dict[tuple[str, float], RunReader] = {}
        for text in texts:
            reader = await self.find(text)
            found.setdefault((reader.run.name, reader.run.created), reader)
        return list(found.values())

    async def in_store(self, name: str, timeout: float = 30) -> RunReader | None:
        store = await self.store(timeout)
        return StoreReader(store, run) if store and (run := await store.find_run(name)) else None

    async def find_copies(self, text: str) -> Source:
        return await self.with_copies(await self.find(text))

    async def with_copies(self, reader: RunReader) -> Source:
        """With the store's copy of a folder's run, or the default folder of a stored run."""
        other: RunReader | None = None
        if reader.folder:
            try:
                other = await self.in_store(reader.run.name, _SHORT_TIMEOUT)
            except GradeqError as error:
                warn(f"Using the folder alone, so any labels that only the store has are left out. {error}")
        elif is_folder(reader.directory):
            other = FolderReader(reader.directory)
        return Source(reader, (other,) if other and _same(other.run, reader.run) else ())


def _same(first: Run, second: Run) -> bool:
    """An anonymous copy names its reviewers differently, so its labels must stay apart."""
    return (first.name, first.created, first.anonymous) == (second.name, second.created, second.anonymous)
