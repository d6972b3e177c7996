"""The cluster's status, for a terminal and for scripts."""

import time
from collections import Counter

import orjson

from common.queues.status import cluster_status
from common.records.status import ClusterStatus, LimitStatus, RunStatus, WorkerStatus
from common.store.redis_store import Store
from common.wording import dollars
from gradeq.console.terminal import out, plain, print_table, warn

_MOST_JOBS = 10
_MOST_NOTES = 5
_MOST_CAUSES, _FAILURES_READ = 3, 50


def status_json(cluster: ClusterStatus) -> str:
    fields = cluster.model_dump()
    for run, found in zip(cluster.runs, fields["runs"], strict=True):
        found["obstacles"] = cluster.blockers(run)
    return orjson.dumps(fields, option=orjson.OPT_INDENT_2).decode()


async def warn_of_blockers(store: Store, name: str) -> None:
    cluster = await cluster_status(store, name)
    if (run := cluster.runs[0]).state == "paused":
        warn(f"Run {name} is paused: {run.paused}")
    for blocker in cluster.blockers(run):
        warn(blocker)


async def warn_of_causes(store: Store, name: str) -> None:
    """The commonest errors among some of the episodes that failed, each with one that had it."""
    statuses = await store.statuses(name)
    failed = [episode for episode, status in statuses.items() if status in ("error", "ungraded")]
    errors = {
        each.id: each.error async for each in store.episodes(name, failed[:_FAILURES_READ]) if each.error
    }
    for error, _ in Counter(errors.values()).most_common(_MOST_CAUSES):
        warn(f"{min(episode for episode in errors if errors[episode] == error)}: {error}")


def print_status(cluster: ClusterStatus, only: str | None) -> None:
    if cluster.runs:
        print_table(("run", "state", ">graded", ">tokens", ">cost"), map(_run_row, cluster.runs))
    else:
        out.print("No runs yet. Try `gradeq demo`.")
    for run in cluster.runs:
        if rest := _not_graded(run):
            out.print(plain(f"{run.name}: {rest}"))
        for remark in _remarks(cluster, run):
            out.print(plain(f"{run.name}: {remark}"), style="yellow")
    out.print()
    if cluster.workers:
        print_table(("worker", "pool", ">busy", ">memory", ">seen"), map(_worker_row, cluster.workers))
        for worker in cluster.workers:
            for remark in _worker_remarks(worker):
                out.print(plain(f"{worker.id}: {remark}"), style="yellow")
    else:
        out.print("No workers.")
    if limited := [it for it in cluster.limits if it.rpm or it.tpm or it.refused or it.concurrency]:
        out.print()
        headers = ("model", ">rpm", ">tpm", ">at once", ">in flight", ">requests", ">429s")
        print_table(headers, map(_limit_row, limited))
    _print_jobs(cluster, only)
    if notes := [note for note in cluster.notes if only in (None, note.run)][:_MOST_NOTES]:
        out.print("\nLatest problems:")
        for note in notes:
            clock = time.strftime("%H:%M:%S", time.localtime(note.time))
            out.print(plain(f"{clock} {note.run} {note.episode} {note.message}"))


def spending(run: RunStatus) -> tuple[str, str]:
    """Tokens and cost, each with its cap."""
    return (
        f"{run.spent.total:,}" + (f" of {run.max_tokens_total:,}" if run.max_tokens_total else ""),
        dollars(run.spent.cost) + (f" of {dollars(run.max_cost)}" if run.max_cost else ""),
    )


def _run_row(run: RunStatus) -> tuple[object, ...]:
    return run.name, run.state, f"{run.counts['graded']:,}/{run.total:,}", *spending(run)


def _not_graded(run: RunStatus) -> str:
    words = [f"{count:,} {status}" for status, count in run.counts.items() if count and status != "graded"]
    if run.finished < run.total and run.projected_cost is not None:
        words.append(f"projected to cost {dollars(run.projected_cost)}")
    return ", ".join(words)


def _remarks(cluster: ClusterStatus, run: RunStatus) -> list[str]:
    remarks = [f"paused: {run.paused}"] if run.state == "paused" else cluster.blockers(run)
    if run.state in ("done", "cancelled") and not run.complete:
        remarks.append(f"incomplete: {run.shortfall or f'{run.unverified:,} lack verdicts'}.")
    if run.verifying:
        remarks.append(f"{run.verifying:,} episodes wait for the verifier.")
    if run.explaining:
        remarks.append(f"{run.explaining:,} episodes wait for a verifier worker to explain them.")
    if run.unconfirmed.total:
        remarks.append(unconfirmed_remark(run))
    return remarks


def unconfirmed_remark(run: RunStatus) -> str:
    return f"about {run.unconfirmed.total:,} more tokens may have been billed for calls that were cut off."


def _limit_row(limit: LimitStatus) -> tuple[object, ...]:
    limits = (f"{each:,.0f}" if each else "-" for each in (limit.rpm, limit.tpm, limit.concurrency))
    return limit.name, *limits, limit.in_flight, limit.requests, limit.refused


def _worker_row(worker: WorkerStatus) -> tuple[object, ...]:
    busy = f"{len(worker.jobs)}/{worker.slots}"
    return worker.id, worker.pool, busy, f"{worker.memory_mb:.0f} MB", f"{worker.seen:.0f} s ago"


def _worker_remarks(worker: WorkerStatus) -> list[str]:
    if not worker.alive:
        return ["silent: its episodes move on"]
    declined = [f"declines {run}: {reason}" for run, reason in worker.declined.items()]
    return [*declined, *filter(None, ["draining" if worker.draining else None, worker.held_back])]


def _print_jobs(cluster: ClusterStatus, only: str | None) -> None:
    held = [(job, w) for w in cluster.workers if w.alive for job in w.jobs if only in (None, job.run)]
    held.sort(key=lambda pair: -pair[0].seconds)
    if held:
        out.print()
        rows = (
            (job.episode, job.run, job.waiting_for, f"{job.seconds:.0f} s", w.id)
            for job, w in held[:_MOST_JOBS]
        )
        print_table(("episode", "run", "waits for", ">since", "worker"), rows)
    if len(held) > _MOST_JOBS:
        out.print(f"and {len(held) - _MOST_JOBS} that have waited less; --json lists them all.")
