"""One run of the program: its start, its turns on the cores, its clock and its answer."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from common.records.settings import AgentSettings
from workers.agents.gateway.calls import Call, Said
from workers.agents.gateway.private_files import private_files
from workers.agents.gateway.server import FOLDER, Backend, Gateway, serve
from workers.agents.outside.process import Broken, Finished, Process, launch_of
from workers.sandbox import Footprint, Program, Sandbox
from workers.sandbox.cells import OutOfTime
from workers.sandbox.forkserver import LIBRARY_SETTINGS
from workers.sandbox.watchdog import Clock

PLACEHOLDER = "{prompt}"
ANSWER_BYTES = 1 << 20
_TICK_SECONDS = 0.2
_TURN_CPU_SECONDS = 5
_TICKS_TO_START = 10
# These would otherwise try to reach their makers, and wait or complain.
_OFFLINE = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
}
# `load_dotenv()` would fail on the `.env` beside a script, which the program can see and not read.
_NO_KEY_FILE = {"PYTHON_DOTENV_DISABLED": "1"}


class Running(Process):
    def __init__(self, program: Program, gateway: Gateway) -> None:
        super().__init__(program)
        self.gateway = gateway

    async def answer(self, seconds_left: Callable[[], float], may_be_empty: bool = False) -> str:
        """What it has printed when it exits. Raises Broken, or what one of its calls has met."""
        gateway, printing = self.gateway, asyncio.create_task(self._printed(may_be_empty))
        ends: list[asyncio.Future[str] | asyncio.Future[BaseException]] = [printing, gateway.failure]
        clock, taken = Clock(seconds_left(), 0), 0
        try:
            while not (await asyncio.wait(ends, timeout=_TICK_SECONDS, return_when="FIRST_COMPLETED"))[0]:
                # Sleep counts as it does in a cell, but never while the program waits for a reply.
                if gateway.pending or taken != gateway.taken:
                    clock, taken = (
                        Clock(seconds_left(), self._charged),
                        -1 if gateway.pending else gateway.taken,
                    )
                clock.advance(self._usage())
            if gateway.failure.done():
                raise gateway.failure.result()
            return printing.result()
        except OutOfTime:
            raise Broken("ran out of time", "time") from None
        finally:
            printing.cancel()
            await asyncio.gather(printing, return_exceptions=True)

    async def _printed(self, may_be_empty: bool) -> str:
        printed = b""
        while chunk := await self._program.stdout.read(1 << 16):
            if len(printed := printed + chunk) > ANSWER_BYTES:
                raise Broken(f"wrote over {ANSWER_BYTES >> 20} MB to stdout, which is for its answer alone")
        await self._program.wait()
        if not isinstance(ending := await self.ending(), Finished):
            raise ending
        answer = printed.decode(errors="replace").replace(str(self.folder), FOLDER).strip()
        if not (answer or may_be_empty):
            raise Broken("exited without printing an answer")
        return answer


class _Turns:
    """A program gets its start and each reply when a core is free, so that load trips no timeout of its own.

    It keeps the core until its next call, until it sleeps, or for a few seconds of CPU time.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self.program: Program | None = None
        self._sandbox = sandbox
        self._holding: asyncio.Task[None] | None = None
        self._begun = asyncio.Event()

    async def take(self) -> None:
        if self._holding is None or self._holding.done():
            self._begun = asyncio.Event()
            self._holding = asyncio.create_task(self._hold(self._begun))
        await self._begun.wait()

    def give_up(self) -> None:
        if self._begun.is_set():
            self.close()

    def close(self) -> None:
        if self._holding:
            self._holding.cancel()
        self._holding = None

    async def _hold(self, begun: asyncio.Event) -> None:
        async with self._sandbox.core():
            begun.set()
            # One that has to wait for memory must not keep the others from their cores.
            for _ in range(_TICKS_TO_START):
                if self.program:
                    await _turn_of(self.program)
                    break
                await asyncio.sleep(_TICK_SECONDS)


async def _turn_of(program: Program) -> None:
    before = program.usage
    while program.returncode is None and program.usage.cpu < before.cpu + _TURN_CPU_SECONDS:
        await asyncio.sleep(_TICK_SECONDS)
        if program.usage is not before and not program.usage.running:
            break


@asynccontextmanager
async def start(
    sandbox: Sandbox,
    agent: AgentSettings,
    prompt: str,
    files: Mapping[str, Path],
    backend: Backend,
    episode: Footprint | None = None,
    truths: Sequence[Path] = (),
) -> AsyncIterator[Running]:
    """Raises InputError if it cannot be started."""
    turns = _Turns(sandbox)

    async def in_turn(call: Call) -> Said:
        turns.give_up()
        said = await backend(call)
        await turns.take()
        return said

    async with AsyncExitStack() as stack:
        stack.callback(turns.close)
        gateway = await stack.enter_async_context(serve(in_turn))
        launch, text = launch_of(agent), prompt.replace("\0", "")
        launch = launch._replace(
            command=[word.replace(PLACEHOLDER, text) for word in launch.command],
            env={**LIBRARY_SETTINGS, **_OFFLINE, **_NO_KEY_FILE, **launch.env, **gateway.environment},
            files=files,
            port=gateway.port,
            hidden=[*truths, *await asyncio.to_thread(private_files, launch.readable)],
        )
        await turns.take()
        turns.program = program = await stack.enter_async_context(sandbox.program(launch, episode))
        gateway.serves(program.folder)
        running = Running(program, gateway)
        stack.push_async_callback(running.stderr_tail)
        if not any(PLACEHOLDER in word for word in agent.command):
            program.stdin.write(text.encode(errors="replace"))
        program.stdin.close()
        yield running
