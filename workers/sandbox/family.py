"""A session and the branches forked from it, which share a process group and one set of Landlock rules.

A fork cannot be given a folder that its parent lacks. So the rules name a single place, the seat, and only
the member that runs has its folder there. The others are stopped, with their folders parked out of reach.
"""

import asyncio
import itertools
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from workers.sandbox.forkserver import ForkServer
from workers.sandbox.reaper import signal_group
from workers.sandbox.watchdog import tree

_STILL = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)


class Family:
    def __init__(self, home: Path, server: ForkServer) -> None:
        self.home, self.server = home, server
        self.granted = home / "live"
        self.seat = self.granted / "work"
        self.group: int | None = None
        self.members: dict[int, psutil.Process | None] = {}
        """By a number of their own, since a member has a folder before it has a process."""
        self._numbers = itertools.count()
        self._seated: int | None = 0
        self._lock = asyncio.Lock()
        self.seat.mkdir(parents=True)

    def join(self) -> int:
        member = next(self._numbers)
        self.members[member] = None
        return member

    def folder(self, member: int) -> Path:
        return self.seat if member == self._seated else self.home / str(member)

    @asynccontextmanager
    async def seated(self, member: int) -> AsyncIterator[None]:
        async with self._lock:
            if member != self._seated:
                await self._settle()
                if member in self.members:
                    self._swap(member)
            yield

    def close_seat(self) -> None:
        """What one member wrote beside its folder, the next would find. Confined code cannot undo this."""
        self.granted.chmod(0o500)

    def signal(self, number: signal.Signals) -> None:
        if self.group:
            signal_group(self.group, number)

    def leave(self, member: int) -> Path:
        """Returns the folder that can now be removed."""
        del self.members[member]
        if self.members:
            if member == self._seated:
                with suppress(OSError):
                    self._swap(None)
            return self.home / str(member)
        self.signal(signal.SIGKILL)
        self.group = None
        with suppress(OSError):
            self.granted.chmod(0o700)
        return self.home

    def _swap(self, member: int | None) -> None:
        self.granted.chmod(0o700)
        if self._seated is not None:
            self.seat.rename(self.home / str(self._seated))
            self._seated = None
        if member is not None:
            self.folder(member).rename(self.seat)
            self._seated = member
        self.close_seat()

    async def _settle(self) -> None:
        """A signal takes a moment to land, and a call in progress must not see the folder move."""
        last = None if self._seated is None else self.members.get(self._seated)
        with suppress(psutil.Error):
            for _ in range(500):
                if not last or all(process.status() in _STILL for process in tree(last)):
                    return
                await asyncio.sleep(0.002)
