"""What the sessions and programs of one sandbox share."""

import asyncio
import itertools
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from common.errors import InputError
from common.records.settings import SandboxSettings
from workers.sandbox.access import Installation, Rule, read_rules
from workers.sandbox.capacity import Capacity
from workers.sandbox.footprint import MB, Size
from workers.sandbox.forkserver import ForkServer
from workers.sandbox.inside import landlock, seccomp
from workers.sandbox.inside.confinement import Terms
from workers.sandbox.machine import Machine
from workers.sandbox.watchdog import Limits


class Host:
    def __init__(self, settings: SandboxSettings, folder: Path, fork: bool) -> None:
        self.settings, self.folder, self.fork = settings, folder, fork
        self.python = _find_python(settings.python)
        self.capacity = Capacity(Machine(), folder, Size(self.limits().memory, self.limits().disk))
        self.shares_files = settings.sandbox == "confined" and seccomp.available()
        """Such code has no privileges and no `chmod`, so a read-only file is safe from it."""
        self.programs: set[int] = set()
        self._server: ForkServer | None = None
        self._starting = asyncio.Lock()
        self._numbers = itertools.count()

    async def server(self) -> ForkServer:
        """The fork server: a new one, if the last has died."""
        async with self._starting:
            if not (self._server and self._server.alive):
                self._server = await ForkServer.start(self.python, self.folder, self.fork)
                self._installation = self._server.installation
                self.session_rules = self.rules()
                for group in self.programs:
                    self._server.watch(group)
            return self._server

    def stop(self) -> None:
        if self._server:
            self._server.stop()

    def new_folder(self) -> Path:
        # Names of one length keep the columns of a printed table the same from replay to replay.
        folder = self.folder / f"{next(self._numbers):08x}"
        folder.mkdir()
        return folder

    def limits(self, file_bytes: int = 0) -> Limits:
        """The task's own files come on top of what the agent may write."""
        return Limits(self.settings.session_memory_mb * MB, self.settings.session_disk_mb * MB + file_bytes)

    def rules(
        self, readable: Iterable[Path] = (), *others: Installation, hidden: Iterable[Path] = ()
    ) -> list[Rule]:
        pythons = (self._installation, *others)
        return read_rules(
            itertools.chain(readable, *(python.readable() for python in pythons)),
            itertools.chain(
                hidden, self.settings.hidden, [self.folder.parent], *(p.hidden() for p in pythons)
            ),
        )

    def terms(self, folder: Path, own: Path, rules: list[Rule], limits: Limits, network: bool) -> Terms:
        """Terms for a process that starts in `folder`, and may write beneath `own`.

        `/proc/self` is resolved once, so its branches and subprocesses cannot read their own.
        """
        rules = [*rules, (str(own), landlock.OWN), ("/proc/self", landlock.READ | landlock.LIST)]
        return Terms(
            folder=str(folder),
            rules=rules if self.settings.sandbox == "confined" else None,
            network=network,
            memory=limits.memory,
            file_size=limits.disk,
        )


def _find_python(given: Path | None) -> Path:
    # Links are not resolved: a virtual environment's python is one.
    if found := shutil.which(given.expanduser() if given else sys.executable):
        return Path(found).absolute()
    raise InputError(f"--python {given} is not a program. Give an interpreter, such as .venv/bin/python.")
