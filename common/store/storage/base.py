"""What all storages do, through obstore. It is imported late, since most commands need no storage."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

from common.errors import GradeqError, StoreUnavailable

if TYPE_CHECKING:
    from obstore.store import LocalStore, S3Store

log = logging.getLogger("gradeq")
T = TypeVar("T")

_MARKER = "README.txt"
_MARKER_TEXT = b"gradeq keeps the files of its runs here, and knows the place by this file. Do not edit it.\n"
_THREADS = ThreadPoolExecutor(16, "storage")
_CALL_SECONDS = 120
_CHECK_SECONDS = 15
_SLOW_SECONDS = 10


class StorageUnavailable(StoreUnavailable):
    """The storage does not answer, refuses this process, or is another than the one that the run names."""


class NoMarker(StorageUnavailable):
    """Something answers at the URL, but it does not hold these files."""


class Storage(ABC):
    """The objects beneath `URL/ID/`. None of them ever changes.

    A marker there tells the real place from an empty folder or bucket of the same name. The id also keeps
    apart the stores that share a URL, so that one never deletes what another uses.
    """

    endpoint = ""
    """The server, where the URL does not name it."""

    def __init__(self, url: str, id: str = "", wait_seconds: float = 0) -> None:
        """Raises InputError for a URL that is wrong."""
        self.url, self.id, self._wait_seconds = url.rstrip("/"), id, wait_seconds
        self.reachable = False
        """Whether the last call got through. Only then does the next wait out a failure."""
        self._slow = False

    @abstractmethod
    def _open(self) -> LocalStore | S3Store: ...

    @abstractmethod
    def _cause(self, error: Exception) -> str:
        """In a few words, which are shown and stored, and so must hold no credentials."""

    @cached_property
    def _objects(self) -> LocalStore | S3Store:
        return self._open()

    def __str__(self) -> str:
        return f"{self.url} on {self.endpoint}" if self.endpoint else self.url

    async def create(self) -> None:
        await self._do(self._create, _CHECK_SECONDS)

    async def find(self) -> None:
        await self._do(self._require_marker, _CHECK_SECONDS)

    async def check(self) -> None:
        """That it can be written, too."""
        await self._do(lambda: self._write("probe", b"."), _CHECK_SECONDS, wait=False)

    async def write(self, path: str, content: bytes) -> None:
        await self._do(lambda: self._write(path, content))

    async def upload(self, path: str, read: Callable[[], Iterator[bytes]]) -> None:
        """The object appears whole or not at all. Each attempt reads from the start."""
        stopped, failures = threading.Event(), []

        def chunks() -> Iterator[bytes]:
            try:
                yield from takewhile(lambda _: not stopped.is_set(), read())
            except GradeqError as error:
                failures.append(error)
            if failures or stopped.is_set():
                raise InterruptedError

        def attempt() -> None:
            try:
                self._write(path, chunks())
            finally:
                # obstore would pass the reader's error on as one of its own.
                if failures:
                    raise failures[0]

        try:
            await self._do(attempt, seconds=None)
        finally:
            stopped.set()

    async def read(self, path: str) -> bytes | None:
        return await self._if_present(lambda: bytes(self._objects.get(self._key(path)).bytes()))

    async def read_ranges(self, path: str, ranges: Sequence[tuple[int, int]]) -> list[bytes] | None:
        """Each range is a start and a length. Neighbours share a request."""
        starts, lengths = zip(*ranges, strict=True)

        def read() -> list[bytes]:
            try:
                return list(map(bytes, self._objects.get_ranges(key, starts=starts, lengths=lengths)))
            except Exception:
                # An object that has been cut short is damage, which no waiting mends.
                if self._objects.head(key)["size"] < max(map(sum, ranges)):
                    raise FileNotFoundError from None
                raise

        key = self._key(path)
        return await self._if_present(read)

    async def size(self, path: str) -> int | None:
        return await self._if_present(lambda: self._objects.head(self._key(path))["size"])

    async def names(self, folder: str) -> list[str]:
        return await self._do(lambda: [key.rpartition("/")[2] for key in self._list(folder)], seconds=None)

    async def delete(self, paths: Iterable[str]) -> None:
        keys = list(map(self._key, paths))
        await self._do(lambda: self._delete(keys))

    async def delete_folder(self, folder: str) -> None:
        await self._do(lambda: self._delete_folder(folder), seconds=None)

    def _key(self, path: str) -> str:
        return f"{self.id}/{path}"

    def _create(self) -> None:
        self._put(_MARKER, _MARKER_TEXT)

    def _require_marker(self) -> None:
        try:
            self._objects.get(self._key(_MARKER)).bytes()
        except FileNotFoundError:
            raise NoMarker(
                f"The storage at {self} lacks {self._key(_MARKER)}, so it is not the one that holds the "
                "files. Mount that one there, or name it with GRADEQ_STORAGE_URL."
            ) from None

    def _write(self, path: str, content: bytes | Iterator[bytes]) -> None:
        self._require_marker()
        self._put(path, content)

    def _put(self, path: str, content: bytes | Iterator[bytes]) -> None:
        self._objects.put(self._key(path), content, chunk_size=8 * 2**20, max_concurrency=4)

    def _list(self, folder: str) -> list[str]:
        self._require_marker()
        return [found["path"] for page in self._objects.list(self._key(folder)) for found in page]

    def _delete(self, keys: list[str]) -> None:
        if keys:
            self._objects.delete(keys)

    def _delete_folder(self, folder: str) -> None:
        self._delete(self._list(folder))

    async def _if_present(self, read: Callable[[], T]) -> T | None:
        def attempt() -> T | None:
            for last in (False, True):
                try:
                    return read()
                except FileNotFoundError:
                    # The storage may have been away for the first read, and be back for the marker.
                    if not last:
                        self._require_marker()
            self._require_marker()
            return None

        return await self._do(attempt)

    async def _do(
        self, work: Callable[[], T], seconds: float | None = _CALL_SECONDS, *, wait: bool = True
    ) -> T:
        from obstore.exceptions import BaseError

        deadline, warned = time.monotonic() + (self._wait_seconds if wait and self.reachable else 0), False
        while True:
            try:
                result = await self._attempt(work, seconds)
            except StorageUnavailable as error:
                failure = error
            except (BaseError, OSError, ValueError) as error:
                cause = "it does not answer" if isinstance(error, TimeoutError) else self._cause(error)
                failure = StorageUnavailable(f"Cannot use the storage at {self}: {cause}.")
            else:
                self.reachable, self._slow = True, False
                return result
            if time.monotonic() >= deadline:
                self.reachable = False
                raise failure
            if not warned:
                log.warning("%s Waiting for it.", failure)
            warned = True
            await asyncio.sleep(0.5)

    async def _attempt(self, work: Callable[[], T], seconds: float | None) -> T:
        """A frozen storage gives no error for minutes, so a call that should be quick says why it waits."""
        loop = asyncio.get_running_loop()
        if seconds is None:
            return await loop.run_in_executor(_THREADS, work)
        warning = loop.call_later(_SLOW_SECONDS, self._warn_of_slowness)
        try:
            async with asyncio.timeout(seconds):
                return await loop.run_in_executor(_THREADS, work)
        finally:
            warning.cancel()

    def _warn_of_slowness(self) -> None:
        if not self._slow:
            log.warning("The storage at %s is slow to answer. Waiting for it.", self)
        self._slow = True
