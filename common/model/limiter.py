"""Rates, concurrency and spending caps, shared by all workers through Redis."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from common.errors import GradeqError
from common.model.concurrency import Latencies
from common.model.exchange import Exchange
from common.model.failures import CallFailed
from common.queues.jobs import HandBack, Job, Wait
from common.records.episodes import Role
from common.records.journal import Reply
from common.records.runs import ModelSpec, Run
from common.records.status import ENOUGH_WAITERS, LIMITS, WaitKind

Size = tuple[int, int | None]
"""The tokens of a prompt, and those of its reply if they are known, as a ping's are."""

_WAITS: dict[bytes, tuple[WaitKind, str]] = {
    **{kind.encode(): (kind, words) for kind, words in LIMITS.items()},
    b"new_episode": ("spending_cap", LIMITS["spending_cap"]),
    b"first_call": ("model", "the model's first reply"),
}


class CapReached(GradeqError):
    """A command's own call does not fit under the run's cap. A job's call would pause the run instead."""


class Limiter:
    def __init__(self) -> None:
        self._calls = itertools.count()
        # One waiter a process asks Redis, and the others queue behind it.
        self._turns: defaultdict[tuple[object, ...], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._latencies = Latencies()
        self._waiting: defaultdict[str, list[Wait]] = defaultdict(list)
        """By run."""

    def throttled(self, run: Run) -> bool:
        return sum(wait.kind != "model" for wait in self._waiting.get(run.name, ())) >= ENOUGH_WAITERS

    async def call(
        self,
        job: Job,
        alias: str,
        role: Role,
        size: Size,
        make: Callable[[ModelSpec], Awaitable[Exchange]],
        key: str,
    ) -> Reply:
        """Make a call once it may be made, and book it.

        The step that books the reply also journals it under `key`.
        """
        grant = await self._acquire(job, alias, role, size)
        with job.paying_for_a_call(), job.waiting_for("model", f"the {role}'s reply"):
            try:
                reply, rpm, tpm = await make(job.run.models[alias])
            except CallFailed as failure:
                outcome = {
                    "usage": failure.usage and failure.usage.model_dump(exclude_none=True),
                    "failure": None if failure.kind == "parameter" else str(failure),
                    "retry_after": failure.retry_after if failure.kind == "rate" else None,
                    "maybe_billed": failure.maybe_billed,
                }
                failure.silence = await _settle(job, grant | outcome)
                raise
            if grant["kind"]:
                spec = job.run.models[alias]
                reply = await self._latencies.observe(job.store, spec, grant["load"], reply)
            paid = {"usage": reply.usage.model_dump(exclude_none=True), "stated_rpm": rpm, "stated_tpm": tpm}
            await _settle(job, grant | paid | {"field": f"reply:{key}", "reply": reply.model_dump_json()})
        job.journal.replies[key], job.isolated = reply, False
        return reply

    async def _acquire(self, job: Job, alias: str, role: Role, size: Size) -> dict[str, Any]:
        name, place = job.run.name, job.run.models[alias].place
        with job.waiting_for("other", "the worker") as wait:
            self._waiting[name].append(wait)
            try:
                async with self._turns[name, place]:
                    grant = await self._wait_for_grant(job, alias, role, size, until=b"new_episode")
                # Episodes that a cap keeps from starting wait apart, so that those under way can pass them.
                while not grant:
                    wait.kind, wait.words = _WAITS[b"new_episode"]
                    async with self._turns[name, place, bool(job.journal.replies)]:
                        grant = await self._wait_for_grant(job, alias, role, size)
                return grant
            finally:
                self._waiting[name].remove(wait)

    async def _wait_for_grant(
        self, job: Job, alias: str, role: Role, size: Size, until: bytes | None = None
    ) -> dict[str, Any] | None:
        """None if the blocker `until` stands in the way."""
        call = f"{job.token}/{next(self._calls)}"
        while not job.leaving:
            arguments = _describe(job, alias, role, size) | {"call": call}
            with job.paying_for_a_call():
                blocker, detail = await job.store.connection.script("reserve", arguments)
            if not blocker:
                return arguments | {"load": detail}
            if blocker == until:
                return None
            if blocker == b"capped":
                raise CapReached(detail.decode())
            if blocker == b"lost" and job.take_lease:
                await job.take_lease()
                continue
            if blocker in (b"lost", b"paused"):
                break
            if blocker == b"revised":
                job.run, job.revision = await job.store.run(job.run.name), detail.decode()
                continue
            for wait in self._waiting[job.run.name]:
                wait.kind, wait.words = _WAITS[blocker]
            await asyncio.sleep(min(detail / 1000, 2))
        raise HandBack


def _describe(job: Job, alias: str, role: Role, size: Size) -> dict[str, Any]:
    """Replies of one `kind` are taken to be of like sizes."""
    spec, settings, (prompt, reply) = job.run.models[alias], job.run.settings, size
    prompt_cost = spec.cost(prompt, 0) or 0
    return {
        "token": job.token,
        "revision": job.revision,
        "bucket": spec.place,
        "role": role,
        "kind": f"{role}:{alias}" if reply is None else None,
        "rpm": spec.rpm or settings.rpm,
        "tpm": spec.tpm or settings.tpm,
        "max_concurrency": spec.max_concurrency,
        "max_steps": settings.max_steps,
        "prompt": prompt,
        "most": spec.max_tokens if reply is None else reply,
        "prompt_cost": prompt_cost,
        "token_cost": (spec.cost(prompt, 1) or 0) - prompt_cost,
    }


async def _settle(job: Job, outcome: Mapping[str, object]) -> float:
    """Returns the seconds since any worker had a reply from this model."""
    where = {"run": job.run.name, "episode": job.episode_id}
    milliseconds: int = await job.store.connection.script("settle", {**outcome, **where})
    return milliseconds / 1000 if milliseconds >= 0 else float("inf")
