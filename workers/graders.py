"""The grading worker's sandbox. It starts with the first run that needs it, since most need none."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from common.records.settings import SandboxSettings
from common.records.status import Shortage
from grading.programs import Call, Ran
from workers.sandbox import Sandbox
from workers.sandbox.outputs import Outputs, folders_for
from workers.sandbox.retry import with_retries


class GraderSandbox(AsyncExitStack):
    def __init__(self, settings: SandboxSettings, root: Path) -> None:
        super().__init__()
        self._settings, self._root, self._starting = settings, root, asyncio.Lock()
        self._sandbox: Sandbox | None = None
        self._hidden: set[Path] = set()

    @property
    def shortage(self) -> Shortage | None:
        return self._sandbox.shortage if self._sandbox else None

    def hide(self, paths: set[Path]) -> None:
        self._hidden |= paths

    async def run(self, call: Call) -> Ran:
        """In a session of its own. It is tried again if the sandbox fails."""
        async with self._starting:
            if not (sandbox := self._sandbox):
                self._sandbox = sandbox = await self.enter_async_context(
                    Sandbox.start(self._settings, self._root)
                )
        sandbox.hide(self._hidden)
        return await with_retries(sandbox, lambda: _run(sandbox, call), in_job=bool(call.run))


async def _run(sandbox: Sandbox, call: Call) -> Ran:
    results: list[Any] = []

    async def receive() -> Mapping[str, Any]:
        return call.given

    async def report(result: Any) -> None:
        results.append(result)

    outputs = Outputs(call.outputs, call.files)
    async with sandbox.session({**call.files, **folders_for(call.outputs)}, call.seed, call.run) as session:
        tools = {**call.tools, "receive": receive, "report": report}
        cell = await session.run(call.code, call.seconds, tools)
        await outputs.collect(await session.folder())
    failure = f"It was stopped because {cell.lost}." if cell.lost else cell.error
    return Ran(results[-1] if results else None, failure, cell.output, outputs.contents, outputs.left_out)
