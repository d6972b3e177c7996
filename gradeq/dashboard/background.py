"""Slow work that no page waits for. A page shows what there is so far, and asks again each second."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Generic, Self, TypeVar, cast

from common.errors import GradeqError, InputError

log = logging.getLogger("gradeq")

T = TypeVar("T")

_QUICK = 0.1
_REST = 5
_LONGEST_REST = 30
_ABANDONED_AFTER = 15
_LONGEST_WAIT = 600
_OLD_AFTER = 60
_KEPT = 12


class Background(Generic[T]):
    """`version` names the state that the value depends on. The last value stays until there is another.

    Slow work rests for several times as long as it took, and is given up when nobody asks any more.
    """

    def __init__(self, work: Callable[[], Awaitable[T]], version: Callable[[], Hashable]) -> None:
        self.value: T | None = None
        self.problem: GradeqError | None = None
        self.ended = 0
        """How often the work has come to an end."""
        self._work, self._version = work, version
        self._done_for: Hashable = object()
        self._task: asyncio.Task[None] | None = None
        self._give_up: asyncio.TimerHandle | None = None
        self._began = self._ended_at = self._rest_until = 0.0

    @property
    def current(self) -> bool:
        return self._done_for == self._version()

    @property
    def old(self) -> bool:
        """The value is left from an earlier visit, so it may be more than a little behind."""
        return time.monotonic() - self._ended_at > _OLD_AFTER

    async def ask(self, seconds: float = 1) -> Self:
        """It waits until the work has run for `seconds`, or only for a moment if it has ended before."""
        if not self.current and time.monotonic() >= self._rest_until:
            task = self._keep_going()
            if (left := self._began + (_QUICK if self.ended else seconds) - time.monotonic()) > 0:
                await asyncio.wait([task], timeout=left)
        return self

    async def finish(self) -> None:
        """For a script, which wants all that is stored by now or else the problem."""
        enough, deadline = self.ended + 2, time.monotonic() + _LONGEST_WAIT
        while not self.current and self.ended < enough:
            if time.monotonic() > deadline:
                raise GradeqError(f"There was no result within {_LONGEST_WAIT} seconds.")
            await asyncio.wait([self._keep_going()], timeout=1)
        if self.problem:
            raise self.problem

    def _keep_going(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._task, self._began = asyncio.create_task(self._run()), time.monotonic()
        if self._give_up:
            self._give_up.cancel()
        self._give_up = asyncio.get_running_loop().call_later(_ABANDONED_AFTER, self._task.cancel)
        return self._task

    async def _run(self) -> None:
        version = self._version()
        try:
            self.value, self.problem = await self._work(), None
        except GradeqError as error:
            self.value, self.problem = None, error
        except Exception:
            log.exception("The dashboard failed to work out a page's figures")
            self.value, self.problem = None, GradeqError("This failed. The dashboard's log says why.")
        # Only wrong input is sure to fail again.
        if self.problem is None or isinstance(self.problem, InputError):
            self._done_for = version
        self._ended_at = time.monotonic()
        took = self._ended_at - self._began
        self._rest_until = self._ended_at + (took > _QUICK) * min(_REST * took, _LONGEST_REST)
        self.ended += 1


B = TypeVar("B", bound=Background[Any])


class BackgroundJobs:
    """Those that were asked for last. Pages that ask for the same share one."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Background[Any]] = {}

    def get(self, key: Hashable, make: Callable[[], B]) -> B:
        self._jobs[key] = job = self._jobs.pop(key, None) or make()
        if len(self._jobs) > _KEPT:
            del self._jobs[next(iter(self._jobs))]
        return cast(B, job)
