"""Try work again when the sandbox, and not the code in it, has failed."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from common.queues.jobs import Decline
from workers.sandbox.cells import Crowded, SandboxError
from workers.sandbox.sandbox import Sandbox

T = TypeVar("T")

_ATTEMPTS = 3


async def with_retries(sandbox: Sandbox, work: Callable[[], Awaitable[T]], *, in_job: bool = True) -> T:
    """Waiting for room costs no attempt. A job goes back to its queue if the machine is short of it."""
    failures = 0
    while True:
        try:
            return await work()
        except Crowded:
            continue
        except SandboxError as error:
            if sandbox.shortage and in_job:
                raise Decline(str(error)) from None
            if (failures := failures + 1) == _ATTEMPTS:
                raise
