"""Rebuild a session from recorded steps, and check that it is the session that was recorded."""

import re

from common.episodes import Step
from workers.sandbox import Session

# Addresses and the time of day differ between two runs of the same analysis (statsmodels prints the time).
_INCIDENTAL = re.compile(r"0x[0-9a-f]{6,}|\b\d\d:\d\d:\d\d\b|\b[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4}\b")


class ReplayDiffers(Exception):
    """A replayed cell did not do what the record says."""


async def replay(session: Session, step: Step, seconds: float) -> None:
    if step.code is None or step.output is None:
        return
    cell = await session.run(step.code, seconds)
    same_output = _INCIDENTAL.sub("", cell.output) == _INCIDENTAL.sub("", step.output)
    if cell.timed_out or not same_output or bool(cell.error) != bool(step.error):
        raise ReplayDiffers(f"Step {step.index} printed something else when it was run again.")
