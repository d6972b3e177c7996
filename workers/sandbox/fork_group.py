"""A session and the branches forked from it, which share a process group and one set of Landlock rules.

A fork cannot be given a folder that its parent lacks. So the rules name a single place, the active folder,
and only the member that runs has its folder there. The others are stopped, with their folders out of reach.

That keeps branches from each other's accidents only. Code that sets out to wake a stopped relative, or to
hide a process from the watchdog, can do so, though it stays confined and dies with the last member.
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


class ForkGroup:
    def __init__(self, home: Path, server: ForkServer) -> None:
        self.home, self.server = home, server
        self.granted = home / "live"
        self.active_folder = self.granted / "work"
        self.group: int | None = None
        self.members: dict[int, psutil.Process | None] = {}
        """By a number of their own, since a member has a folder before it has a process."""
        self._numbers = itertools.count()
        self._active: int | None = 0
        self._lock = asyncio.Lock()
        self.active_folder.mkdir(parents=True)

    def join(self) -> int:
        member = next(self._numbers)
        self.members[member] = None
        return member

    def folder(self, member: int) -> Path:
        return self.active_folder if member == self._active else self.home / str(member)

    @asynccontextmanager
    async def activated(self, member: int) -> AsyncIterator[None]:
        async with self._lock:
            if member != self._active:
                await self._settle()
                if member in self.members:
                    self._swap(member)
            yield

    def lock_parent(self) -> None:
        """What one member wrote beside its folder, the next would find. Confined code cannot undo this."""
        self.granted.chmod(0o500)

    def signal(self, number: signal.Signals) -> None:
        if self.group:
            signal_group(self.group, number)

    def leave(self, member: int) -> Path:
        """Returns the folder that can now be removed."""
        del self.members[member]
        if self.members:
            if member == self._active:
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
        if self._active is not None:
            self.active_folder.rename(self.home / str(self._active))
            self._active = None
        if member is not None:
            self.folder(member).rename(self.active_folder)
            self._active = member
        self.lock_parent()

    async def _settle(self) -> None:
        """A signal takes a moment to land, and a call in progress must not see the folder move."""
        last = None if self._active is None else self.members.get(self._active)
        with suppress(psutil.Error):
            for _ in range(500):
                if not last or all(process.status() in _STILL for process in tree(last)):
                    return
                await asyncio.sleep(0.002)
