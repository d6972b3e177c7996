"""A user's program, whichever way it talks to the worker: its command, its stderr and its end."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path

from common.clock import timeout
from common.errors import InputError
from common.records.episodes import StopReason
from common.records.settings import AgentSettings
from workers.sandbox import Launch, Program
from workers.sandbox.watchdog import Usage

STDERR_BYTES = 64 << 20
TAIL_BYTES = 4000
_STDERR_SECONDS = 5


class Broken(Exception):
    """The program has crashed, hung or broken the protocol."""

    def __init__(self, what: str, reason: StopReason = "crashed") -> None:
        super().__init__(f"The agent's program {what}.")
        self.reason = reason


class Finished(Broken):
    """It has exited with status 0."""


class Process:
    def __init__(self, program: Program) -> None:
        self._program, self.folder = program, program.folder
        self._tail, self._flooded = b"", False
        self._listening = asyncio.create_task(self._listen())
        self._charged = 0.0

    def charge(self) -> float:
        """The CPU time that it has used since the last call."""
        before, self._charged = self._charged, max(self._charged, self._usage().cpu)
        return round(self._charged - before, 3)

    def _usage(self) -> Usage:
        return self._program.usage

    async def stderr_tail(self) -> str:
        """End the program, and return the tail of its stderr."""
        self._program.kill()
        await asyncio.wait([self._listening], timeout=_STDERR_SECONDS)
        self._listening.cancel()
        return self._tail.decode(errors="replace").strip()

    async def ending(self) -> Broken:
        """How it ended, once its stdout has closed."""
        with suppress(TimeoutError):
            async with timeout(_STDERR_SECONDS):
                await self._program.wait()
        status = self._program.returncode
        if self._flooded:
            return Broken(f"wrote over {STDERR_BYTES >> 20} MB to stderr")
        if self._program.breach:
            return Broken(f"was ended: {self._program.breach}")
        self._program.check_room(self._tail.decode(errors="replace"))
        if status is None:
            return Broken("closed its stdout")
        if status < 0:
            return Broken(f"died of signal {-status} ({signal.strsignal(-status)})")
        return (Broken if status else Finished)(f"exited with status {status}")

    async def _listen(self) -> None:
        size = 0
        while chunk := await self._program.stderr.read(1 << 16):
            self._tail, size = (self._tail + chunk)[-TAIL_BYTES:], size + len(chunk)
            if size > STDERR_BYTES:
                self._flooded = True
                self._program.kill()


def launch_of(agent: AgentSettings) -> Launch:
    """The program starts in a folder of its own, so the files that its command names get their full paths."""
    program, *arguments = agent.command
    named = {word: Path(word).expanduser().absolute() for word in arguments if _is_file(word)}
    readable = [path.expanduser().absolute() for path in agent.readable]
    if absent := [path for path in readable if not os.access(path, os.R_OK)]:
        raise InputError(f"`readable` names {absent[0]}, which this worker cannot read.")
    if unset := [variable for variable in agent.pass_env if variable not in os.environ]:
        raise InputError(f"`pass_env` names {unset[0]}, which is not set for this worker.")
    command = [os.path.expanduser(program), *(str(named.get(word, word)) for word in arguments)]  # noqa: PTH111
    env = {"PYTHONUNBUFFERED": "1"} | agent.env | {name: os.environ[name] for name in agent.pass_env}
    return Launch(command, [*named.values(), *readable], agent.network, env)


def _is_file(word: str) -> bool:
    return os.path.isfile(os.path.expanduser(word))  # noqa: PTH111, PTH113 (never raises, whatever the word)
