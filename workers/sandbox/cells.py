"""What running a cell gives, and how it can fail."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from common.errors import GradeqError

Tool = Callable[..., Awaitable[object]]
"""A function of the worker's that a cell may call. Its arguments and its result are JSON values."""


@dataclass(frozen=True, kw_only=True)
class Cell:
    output: str = ""
    stderr: str = ""
    error: str | None = None
    figures: tuple[bytes, ...] = ()
    seconds: float = 0
    """CPU time, child processes included."""
    timed_out: bool = False
    lost: str | None = None
    """How the cell cost the session, if it did."""


def figure_name(png: bytes) -> str:
    """By its content, so that no stored figure can change."""
    return f"{hashlib.sha256(png).hexdigest()[:24]}.png"


class SandboxError(GradeqError):
    """A failure of ours or of the machine's, never of the agent's code."""


class ReplayMismatch(SandboxError):
    """A session had to be rebuilt from its cells, and they printed something else this time."""


class NoRoom(SandboxError):
    """The machine is short of memory or disk."""


class Crowded(SandboxError):
    """An episode had no room beside older ones. It is to be tried again, and will then wait for room."""


class DiskFull(NoRoom):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"The disk that holds {folder} is full. Free some space.")


class OutOfMemory(NoRoom):
    def __init__(self) -> None:
        super().__init__("This machine ran out of memory. Lower --concurrency, or give it more.")


class ToolError(Exception):
    """A tool was used wrongly. The message is raised in the cell that called it."""


class SessionLost(Exception):
    """Agent code has cost itself its session. The message says how."""


class OutOfTime(SessionLost):
    pass
