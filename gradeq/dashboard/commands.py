"""Commands that the dashboard runs in processes of their own, so that they hold up no page."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

from common.errors import GradeqError, InputError

_LONGEST_LINE = 2**24
_NICENESS = 10


async def output_of(*arguments: str) -> AsyncIterator[bytes]:
    """Each line as `gradeq` prints it. If the command fails, its message is raised."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-u", "-m", "gradeq", *arguments),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        limit=_LONGEST_LINE,
    )
    assert process.stdout and process.stderr
    try:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        async for line in process.stdout:
            yield line
        said = (await process.stderr.read()).decode(errors="replace")
        if status := await process.wait():
            message = (
                said.strip().rpartition("\n")[2].removeprefix("Error: ") or f"It ended with status {status}."
            )
            raise (InputError if status == InputError.exit_status else GradeqError)(message)
    finally:
        if process.returncode is None:
            process.kill()
