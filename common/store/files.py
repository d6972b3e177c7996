"""Data files travel through the storage by content hash, and are cached on each machine."""

import asyncio
import fcntl
import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO

from common.atomic import replacing
from common.errors import GradeqError
from common.records.tasks import DataFile
from common.store.redis_store import Store


class FileCache:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self.folder = folder
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def paths(self, run: str, files: Sequence[DataFile]) -> AsyncIterator[dict[str, Path]]:
        """By name. No process of this machine removes them before the block ends."""
        if invalid := [file.name for file in files if not file.sha256.isalnum()]:
            raise GradeqError(f"{invalid[0]} has no valid hash.")
        with ExitStack() as locks:
            for start in {file.sha256[:2] for file in files}:
                fcntl.flock(locks.enter_context(self._lock(start)), fcntl.LOCK_SH)
            yield {file.name: await self._path(run, file) for file in files}

    async def prune(self) -> None:
        """Remove the files whose last run has been deleted."""
        if cached := [path.name for path in self.folder.glob("[!.]*")]:
            freed = await self._store.connection.script("freed", {"files": cached})
            for sha256 in map(bytes.decode, freed):
                with suppress(OSError), self._lock(sha256[:2]) as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    (self.folder / sha256).unlink()

    def _lock(self, start: str) -> IO[bytes]:
        """Files whose hashes begin alike share a lock, so that lock files do not pile up."""
        folder = self.folder.with_name("locks")
        folder.mkdir(parents=True, exist_ok=True)
        return (folder / start).open("a+b", buffering=0)

    async def _path(self, run: str, file: DataFile) -> Path:
        path = self.folder / file.sha256
        async with self._fetching[file.sha256]:
            if not path.exists() or path.stat().st_size != file.size:
                try:
                    await self._download(run, file, path)
                except _Incomplete:
                    # It may have just been moved out of Redis.
                    await self._download(run, file, path)
        return path

    async def _download(self, run: str, file: DataFile, path: Path) -> None:
        content = hashlib.sha256()
        with replacing(path) as stream:
            async for chunk in self._store.files.get(run, file):
                content.update(chunk)
                stream.write(chunk)
            if content.hexdigest() != file.sha256:
                raise _Incomplete(
                    f"The store does not hold {file.name}. Attach it with `gradeq import DIR --data`."
                )


class _Incomplete(GradeqError):
    pass
