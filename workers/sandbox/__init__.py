"""Where agent code runs. docs/reference/security.md says what is confined, and how."""

from workers.sandbox.access import can_confine
from workers.sandbox.cells import Cell, Crowded, ReplayMismatch, SandboxError, Tool, ToolError
from workers.sandbox.footprint import Footprint
from workers.sandbox.programs import Launch, Program
from workers.sandbox.sandbox import Sandbox
from workers.sandbox.session import Session

__all__ = [
    "Cell",
    "Crowded",
    "Footprint",
    "Launch",
    "Program",
    "ReplayMismatch",
    "Sandbox",
    "SandboxError",
    "Session",
    "Tool",
    "ToolError",
    "can_confine",
]
