"""One program's standard streams: lines of JSON, within limits of time and size."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import orjson
import psutil
from pydantic import ValidationError

from common.errors import InputError, explain
from common.records.settings import AgentSettings
from workers.agents.outside.messages import REQUEST, Ready, Request
from workers.agents.outside.process import Broken, Process, launch_of
from workers.sandbox import Footprint, Sandbox
from workers.sandbox.cells import OutOfTime, SessionLost
from workers.sandbox.programs import LINE_BYTES
from workers.sandbox.watchdog import Clock, Limits, Usage, tree

_TICK_SECONDS = 0.25
_ANY_SIZE = Limits(sys.maxsize, sys.maxsize)
"""For measuring. The sandbox's own watchdog holds the program to its limits."""


class Pipe(Process):
    def send(self, kind: str, **fields: object) -> None:
        """Never waits, so a program that does not read cannot block the worker. `max_steps` bounds it."""
        if not self._program.stdin.is_closing():
            self._program.stdin.write(orjson.dumps({"type": kind, **fields}) + b"\n")

    async def receive(self, seconds: float) -> Request:
        """The next request, for which the program has the time that a cell would have."""
        line = await self._line(seconds)
        if not line:
            raise await self.ending()
        try:
            return REQUEST.validate_json(line)
        except ValidationError as error:
            start = line[:200].decode(errors="replace").rstrip()
            raise Broken(f"wrote {start!r}, which is no request ({explain(error)[:300]})") from None

    async def _line(self, seconds: float) -> bytes:
        clock = Clock(seconds, self._charged)
        while True:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TICK_SECONDS):
                        return await self._program.stdout.readline()
                clock.advance(self._usage())
            except ValueError:
                raise Broken(f"wrote a line of over {LINE_BYTES >> 20} MB") from None
            except OutOfTime:
                raise Broken("did not write its next line in time. Does it flush stdout?", "time") from None

    def _usage(self) -> Usage:
        """Measured now, since the watchdog may not have looked since the last line."""
        with suppress(psutil.Error, SessionLost):
            return _ANY_SIZE.check_processes(tree(psutil.Process(self._program.pid)))
        return Usage(cpu=self._charged, running=False)


@asynccontextmanager
async def start(
    sandbox: Sandbox, name: str, agent: AgentSettings, version: str | None, episode: Footprint | None = None
) -> AsyncIterator[Pipe]:
    """A program that has said that it is ready. It has seen no task yet, so a failure is no grade."""
    async with AsyncExitStack() as stack:
        try:
            program = sandbox.program(launch_of(agent), episode)
            pipe = Pipe(await stack.enter_async_context(program))
        except InputError as error:
            raise InputError(f"The agent {name} cannot start. {error}") from None
        stack.push_async_callback(pipe.stderr_tail)
        try:
            ready = await pipe.receive(agent.start_seconds)
            if not isinstance(ready, Ready):
                raise Broken('must first write {"type": "ready"}')
        except Broken as failure:
            said = await pipe.stderr_tail()
            raise InputError(
                f"The agent {name} cannot start. {failure} Check `command` and `readable` under "
                f"[worker.agents.{name}].{said and f' Its stderr ends: {said[-1000:]}'}"
            ) from None
        if version and ready.version not in (None, version):
            raise InputError(f"The agent {name} is version {ready.version} here. The run is of {version}.")
        pipe.charge()
        yield pipe
