"""A value that is slow to get, shared by everyone who wants it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

_PATIENCE = 0.1
_REST = 3
"""Slow work rests for this many times as long as it took, so that it leaves most of the CPU to pages."""


class Latest(Generic[T]):
    """`version` names the state that the value depends on. At most one computation runs at a time."""

    def __init__(self, work: Callable[[], Awaitable[T]], version: Callable[[], Hashable]) -> None:
        self._work, self._version = work, version
        self._task: asyncio.Task[None] | None = None
        self._found: tuple[Hashable, T] | None = None
        self._rest_until = 0.0

    @property
    def current(self) -> bool:
        return self._found is not None and self._found[0] == self._version()

    async def fresh(self) -> T:
        """A value whose computation began no earlier than the present version."""
        if not self.current and self._task and not self._task.done():
            await asyncio.wait([self._task])
        if not self.current:
            await asyncio.shield(self._start())
        assert self._found
        return self._found[1]

    async def recent(self) -> T:
        """The present value if it comes quickly, else the last one. Only the first is waited for."""
        if self._found is None:
            await self.first()
        elif not self.current and time.monotonic() >= self._rest_until:
            late = self._task is not None and not self._task.done()
            done, _ = await asyncio.wait([self._start()], timeout=0 if late else _PATIENCE)
            for task in done:
                task.result()
        assert self._found
        return self._found[1]

    async def first(self) -> None:
        if self._found is None:
            await asyncio.shield(self._start())

    def _start(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._compute())
            # Whoever waits is told of a failure. If nobody does, the next caller tries again.
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._task

    async def _compute(self) -> None:
        version, began = self._version(), time.monotonic()
        self._found = version, await self._work()
        if (took := time.monotonic() - began) > _PATIENCE:
            self._rest_until = time.monotonic() + min(_REST * took, 5)
