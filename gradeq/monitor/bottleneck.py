"""What holds the work back, and whether more workers would help."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from common.records.status import (
    ENOUGH_WAITERS,
    LIMITS,
    POOLS,
    ClusterStatus,
    JobStatus,
    Pool,
    RunStatus,
    WaitKind,
    WorkerStatus,
)
from common.wording import counted


class Bottleneck(NamedTuple):
    kind: str
    title: str
    advice: str
    needs_action: bool = False
    """Nothing moves until someone does something."""


_NO_HELP = "More workers will not help."
_LONG_WAIT = 10
"""Seconds. With full slots and a provider that answers, some call has always begun more lately than this."""
_REMEDIES: dict[WaitKind, str] = {
    "rate_limit": "Raise `--rpm` or `--tpm` if the provider allows more.",
    "max_concurrency": "Unless the model's settings give it, it is learned from the server's latency.",
    "spending_cap": (
        "The episodes under way may need what is left. "
        "Raise it on the run's page, or give `gradeq resume` a higher one."
    ),
}


def bottleneck(cluster: ClusterStatus) -> Bottleneck:
    running = [run for run in cluster.runs if run.state == "running"]
    if not running:
        if paused := next((run for run in cluster.runs if run.state == "paused"), None):
            return _paused(cluster, paused)
        return Bottleneck("idle", "Idle", "No episode is waiting or running.")
    for run in running:
        if blockers := cluster.blockers(run):
            title = f"No worker takes {run.name}"
            return Bottleneck("no_worker", title, " ".join(blockers), True)
    pool = _slowest(cluster, running)
    workers = cluster.live_workers(pool)
    names = {run.name for run in running}
    jobs = [job for worker in workers for job in worker.jobs if job.run in names]
    answered = any(run.usage.keys() - {"preflight", "embedding"} for run in running)
    return _within(pool, sum(run.backlog[pool] for run in running), workers, jobs, answered=answered)


def _paused(cluster: ClusterStatus, run: RunStatus) -> Bottleneck:
    advice = f"Run {run.name} is paused: {run.paused}"
    if cluster.unserved(run) and not run.damaged:
        first = "Once the cap is raised, this" if run.at_cap else "This"
        advice = (
            f"{advice.rstrip('.')}. It has no workers. {first} resumes it with them: `{run.restart_command}`"
        )
    return Bottleneck("paused", "Paused", advice, True)


def _slowest(cluster: ClusterStatus, runs: Sequence[RunStatus]) -> Pool:
    """A later pool is the one only if it has fallen a full round behind, or nothing else is left."""
    for pool in POOLS[1:]:
        if sum(run.backlog[pool] for run in runs) > sum(each.slots for each in cluster.live_workers(pool)):
            return pool
    if any(run.counts["queued"] or run.counts["running"] for run in runs):
        return "agent"
    return "grading" if any(run.counts["grading"] for run in runs) else "verifier"


def _within(
    pool: Pool,
    backlog: int,
    workers: Sequence[WorkerStatus],
    held_jobs: Sequence[JobStatus],
    *,
    answered: bool,
) -> Bottleneck:
    waits, jobs = Counter(job.wait_kind for job in held_jobs), len(held_jobs)
    for limit, remedy in _REMEDIES.items():
        if waits[limit] and waits[limit] >= min(ENOUGH_WAITERS, jobs / 2):
            waiting = f"{waits[limit]:,} of {counted(jobs, f'{pool} job')}"
            return Bottleneck(
                limit, f"Held by {LIMITS[limit]}", f"{waiting} wait for it. {_NO_HELP} {remedy}"
            )
    if 2 * waits["retry"] > jobs:
        return Bottleneck("provider", "Held by the provider", f"Its calls fail and are retried. {_NO_HELP}")
    if 2 * (waits["model"] + waits["retry"]) > jobs and (silent := _silence(held_jobs, answered=answered)):
        return silent
    if backlog and (held := _held_by_workers(pool, backlog, workers)):
        return held
    if 2 * waits["code"] > jobs:
        return Bottleneck("code", "Waiting for code", f"Most jobs are running their cells. {_NO_HELP}")
    if 2 * waits["model"] > jobs:
        return Bottleneck("model", "Waiting for the model", f"Most jobs wait for a reply. {_NO_HELP}")
    return Bottleneck("none", "Keeping up", "The workers take the work as it comes.")


def _silence(jobs: Sequence[JobStatus], *, answered: bool) -> Bottleneck | None:
    """Full slots are no reason for more workers while the calls that fill them get no reply."""
    calls = [job.seconds for job in jobs if job.wait_kind == "model"]
    if min(calls) >= _LONG_WAIT:
        advice = (
            f"{counted(len(calls), 'call')} under way, and even the newest has waited {min(calls):,.0f} s. "
            "Unless the model is always that slow, the provider hangs, and more workers will not help."
        )
    elif not answered:
        advice = f"{counted(len(calls), 'call')} under way, and no reply has come yet."
    else:
        return None
    return Bottleneck("model", "Waiting for the model", advice)


def _held_by_workers(pool: Pool, backlog: int, workers: Sequence[WorkerStatus]) -> Bottleneck | None:
    queue = f"{counted(backlog, 'episode')} queued"
    for worker in workers:
        if worker.shortage == "store":
            return Bottleneck("store", "Held by Redis", f"{worker.held_back}. {_NO_HELP}", True)
        if worker.shortage:
            what = "the CPU" if worker.shortage == "cpu" else "memory or disk"
            advice = f"{queue}, and {worker.held_back}. More workers help only on another machine."
            return Bottleneck(worker.shortage, f"Held by {what}", advice)
    # Slots that were freed since the last heartbeat are about to be filled.
    full = all(worker.draining or len(worker.jobs) >= 0.9 * worker.slots for worker in workers)
    if pool != "agent" and (full or backlog > sum(worker.slots for worker in workers)):
        title = "Held by grading" if pool == "grading" else "Held by the verifier"
        return Bottleneck(pool, title, f"{queue} there. More {pool} workers will help.")
    if full:
        advice = (
            f"{queue}, and the slots are full. More agent workers, or a higher `--concurrency`, will help."
        )
        return Bottleneck("slots", "Held by worker slots", advice)
    return None
