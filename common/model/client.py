"""Get a model's reply for a job: from its journal, or within the limits and with retries."""

import asyncio
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from common import clock
from common.errors import GradeqError
from common.model.api import Request, estimate_tokens
from common.model.exchange import Models
from common.model.failures import CallFailed
from common.model.http import Endpoints
from common.model.limiter import Limiter
from common.model.retry import CURABLE, backoff, ping
from common.queues import control
from common.queues.jobs import Decline, HandBack, Job
from common.records.base import digest
from common.records.journal import Reply
from common.records.runs import Run
from common.records.settings import WorkerSettings

_ATTEMPTS = 8
_PING_COMPLETION = 16


@dataclass
class _Failures:
    """Those of one request so far."""

    count: int = 0
    own: int = 0
    """How many came while the model answered other calls."""
    first: float = 0
    last: float = 0
    pinged: bool = False


class ModelClient:
    def __init__(self, settings: WorkerSettings) -> None:
        self.endpoints, self.limiter = Endpoints(settings), Limiter()
        self.models = Models(self.endpoints)
        self._settings = settings
        self._pings = itertools.count()

    async def aclose(self) -> None:
        await self.endpoints.aclose()

    async def unreachable(self, run: Run, aliases: Iterable[str]) -> str | None:
        """Why this worker cannot call these models of the run."""
        for spec in {run.models[alias].base_url: run.models[alias] for alias in aliases}.values():
            if reason := await self.endpoints.unreachable(spec):
                return reason
        return None

    async def reply(self, job: Job, alias: str, request: Request) -> Reply:
        """Raises CallFailed of kind `context`, `filtered` or `request`, or GradeqError after many tries."""
        relayed = request.relayed
        key = relayed.key if relayed else digest(alias, list(map(dict, request.messages)), request.seed)[:32]
        failures = _Failures()
        while key not in job.journal.replies:
            try:
                await self.attempt(job, alias, request, key)
            except CallFailed as failure:
                if failure.kind in CURABLE:
                    await self._wait_to_retry(job, alias, request, failure, failures)
                elif failure.kind != "parameter":
                    await self._give_up(job, alias, request, failure, failures)
        return job.journal.replies[key]

    async def _give_up(
        self, job: Job, alias: str, request: Request, failure: CallFailed, failures: _Failures
    ) -> None:
        """An error whose words we do not know stops the run too, if a ping gets one as well.

        The ping may find a parameter to do without, so such a request has a second try.
        """
        unexplained = failure.kind == "request" and not failures.pinged
        pinged = await self._ping(job, alias, request) if unexplained else None
        if failure.kind == "account" or (pinged and pinged.kind in ("account", "request")):
            raise await _pause(job, str(failure))
        if not unexplained:
            raise failure
        failures.pinged = True

    async def _wait_to_retry(
        self, job: Job, alias: str, request: Request, failure: CallFailed, failures: _Failures
    ) -> None:
        """A failure counts against the episode only if the model answers other calls meanwhile."""
        now, silence, asked = clock.now(), failure.silence, failure.retry_after or 0
        failures.first, failures.count = failures.first or now, failures.count + 1
        if failure.kind != "rate":
            answering = silence < now - (failures.last or now)
            if answering or (failures.count > 2 and not asked and not await self._ping(job, alias, request)):
                failures.own, silence = failures.own + 1, 0
            failures.last = clock.now()
        if min(silence, now - failures.first) > self._settings.outage_seconds + asked:
            raise await _pause(job, f"no reply for {self._settings.outage_seconds:g} s. {failure}")
        if failures.own >= _ATTEMPTS:
            reason = await self.endpoints.unreachable(job.run.models[alias])
            raise Decline(reason) if reason else GradeqError(f"After {failures.count} attempts: {failure}")
        # After a refusal for speed, the limiter holds all workers back.
        if failure.kind != "rate":
            with job.waiting_for("retry", "a retry"):
                await asyncio.sleep(max(backoff(self._settings.retry_seconds, failures.count - 1), asked))

    async def attempt(self, job: Job, alias: str, request: Request, key: str) -> Reply:
        """One call, within the limits."""
        spec = job.run.models[alias]
        size = estimate_tokens(request.messages), _PING_COMPLETION if request.ping else None
        # Calls that were granted while the SDK loads would all leave at once.
        await self.endpoints.client(spec)
        make = partial(self.models.generate, request=request)
        return await self.limiter.call(job, alias, request.role, size, make, key)

    async def _ping(self, job: Job, alias: str, request: Request) -> CallFailed | None:
        """Tells a fault of the model's from one of a single request, when no other call is being made."""
        key = f"ping-{job.token}-{next(self._pings)}"
        return await ping(lambda tiny: self.attempt(job, alias, tiny, key), request.role, 1, request.tools)


async def _pause(job: Job, reason: str) -> HandBack:
    await control.pause(job.store, job.run.name, reason)
    return HandBack()
