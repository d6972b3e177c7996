"""Make writes again that Redis has confirmed and then lost, as it can in a crash or a failover.

A process numbers its writes, and Redis stores the last number with each. It refuses a write whose
predecessor is missing. So Redis never holds a later write without the earlier ones, and none is made twice.
"""

import asyncio
import contextlib
import logging
import math
import re
import time
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import orjson
from redis.exceptions import ResponseError

from common.errors import GradeqError

log = logging.getLogger("gradeq")

_MOST_BYTES = 16 * 2**20
_BYTES_BESIDE_CONTENT = 1000
_CHECK_EVERY = 0.5
_NEW_FOR = 60
"""Seconds for which a process's count of writes is so new that it can be among the last writes itself."""
_GAP = re.compile(r"GAP (\d+)")

Evaluate = Callable[[str, bytes, tuple[bytes | str, ...]], Awaitable[Any]]
"""Runs a script with its arguments as JSON, and what follows them."""


@dataclass(slots=True)
class _Write:
    number: int
    script: str
    arguments: bytes
    blobs: tuple[bytes | str, ...]
    tried: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def size(self) -> int:
        return _BYTES_BESIDE_CONTENT + len(self.arguments) + sum(map(len, self.blobs))


class WriteLog:
    def __init__(self, evaluate: Evaluate, call: Callable[..., Awaitable[Any]]) -> None:
        self._evaluate, self._call = evaluate, call
        self._key = f"gq:writes:{uuid.uuid4().hex}"
        self._writes: deque[_Write] = deque()
        self._size = self._numbered = self._confirmed = 0
        self._watching: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self._new_until = math.inf
        self._server: bytes | None = None
        """The id of the server that was last seen to have the count, while that is new."""

    async def watch(self) -> None:
        """From now on, a loss is noticed even while this process has nothing more to write."""
        # No write may pass the first check, which learns the server's id.
        async with self._starting:
            if not self._watching:
                await self._check()
                self._watching = asyncio.create_task(self._keep_checking())

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            with contextlib.suppress(GradeqError, TimeoutError):
                async with asyncio.timeout(2):
                    await self._check()
                    await self._call("DEL", self._key)

    async def write(self, script: str, arguments: bytes, blobs: tuple[bytes | str, ...]) -> Any:
        await self.watch()
        previous = self._writes[-1] if self._writes else None
        write = self._add(script, arguments, blobs)
        try:
            while True:
                confirmed = self._confirmed
                try:
                    reply = await self._send(write)
                except ResponseError as error:
                    if not (gap := _GAP.search(str(error))):
                        raise
                    if previous and not previous.tried.is_set():
                        await previous.tried.wait()
                    else:
                        await self._write_again(int(gap[1]), write.number - 1, confirmed)
                else:
                    self._confirmed = max(self._confirmed, write.number)
                    return reply
        finally:
            write.tried.set()

    def _add(self, script: str, arguments: bytes, blobs: tuple[bytes | str, ...]) -> _Write:
        while self._size > _MOST_BYTES and self._writes[0].number < self._confirmed:
            self._size -= self._writes.popleft().size
        self._numbered += 1
        self._writes.append(write := _Write(self._numbered, script, arguments, blobs))
        self._size += write.size
        return write

    def _stamp(self, **fields: int) -> bytes:
        server = {"server": self._server.decode()} if self._server else {}
        return orjson.dumps({"key": self._key, **server, **fields})

    async def _send(self, write: _Write, **how: bool) -> Any:
        stamp = self._stamp(number=write.number, **how)
        return await self._evaluate(
            write.script, b'{"write":%b,%b' % (stamp, write.arguments[1:]), write.blobs
        )

    async def _write_again(self, stored: int, last: int, confirmed: int) -> None:
        """Only what was `confirmed` before Redis was asked is lost. The rest may have been overtaken."""
        missing = [write for write in self._writes if stored < write.number <= last]
        if stored < confirmed:
            forgotten = "" if missing and missing[0].number == stored + 1 else " It has lost older ones too."
            log.warning("Redis has lost its last writes, so they are being made again.%s", forgotten)
        oldest = self._writes[0]
        sending = (self._send(write, again=True, oldest=write is oldest) for write in missing)
        await asyncio.gather(*sending, return_exceptions=True)

    async def _keep_checking(self) -> None:
        while True:
            with contextlib.suppress(GradeqError):
                await asyncio.sleep(_CHECK_EVERY)
                await self._check()

    async def _check(self) -> None:
        confirmed = self._confirmed
        stamp = self._stamp(confirmed=confirmed, new=time.monotonic() < self._new_until)
        stored, self._server = await self._evaluate("check_writes", stamp, ())
        self._new_until = min(self._new_until, time.monotonic() + _NEW_FOR)
        if stored < confirmed:
            await self._write_again(stored, confirmed, confirmed)
