"""The cluster's status, for a terminal and for scripts."""

import time

import orjson

from common.status import ClusterStatus, RunStatus, WorkerStatus, cluster_status
from common.store import Store
from gradeq.terminal import dollars, out, plain, print_table, warn

_MOST_JOBS = 40
_MOST_NOTES = 5


def status_json(cluster: ClusterStatus) -> str:
    fields = cluster.model_dump()
    for run, found in zip(cluster.runs, fields["runs"], strict=True):
        found["obstacles"] = cluster.obstacles(run)
    return orjson.dumps(fields, option=orjson.OPT_INDENT_2).decode()


async def warn_of_obstacles(store: Store, name: str) -> None:
    cluster = await cluster_status(store, name)
    if (run := cluster.runs[0]).state == "paused":
        warn(f"Run {name} is paused: {run.paused}")
    for obstacle in cluster.obstacles(run):
        warn(obstacle)


def print_status(cluster: ClusterStatus, only: str | None) -> None:
    if cluster.runs:
        counts = ("queued", "running", "grading", "graded", "ungraded", "error", "cancelled")
        headers = ("run", "state", *(f">{name}" for name in counts), ">tokens", ">cost", ">projected")
        print_table(headers, map(_run_row, cluster.runs))
    else:
        out.print("No runs yet. Try `gradeq demo`.")
    for run in cluster.runs:
        for remark in _remarks(cluster, run):
            out.print(plain(f"{run.name}: {remark}"), style="yellow")
    out.print()
    if cluster.workers:
        print_table(("worker", "pool", ">busy", ">memory", ">seen", ""), map(_worker_row, cluster.workers))
    else:
        out.print("No workers.")
    if limited := [limit for limit in cluster.limits if limit.rpm or limit.tpm or limit.refused]:
        out.print()
        rows = (
            (it.name, f"{it.rpm:,.0f}", f"{it.tpm:,.0f}", it.in_flight, it.requests, it.refused)
            for it in limited
        )
        print_table(("model", ">rpm", ">tpm", ">in flight", ">requests", ">429s"), rows)
    _print_jobs(cluster, only)
    if notes := [note for note in cluster.notes if only in (None, note.run)][:_MOST_NOTES]:
        out.print("\nLatest problems:")
        for note in notes:
            clock = time.strftime("%H:%M:%S", time.localtime(note.time))
            out.print(plain(f"{clock} {note.run} {note.episode} {note.message}"))


def _run_row(run: RunStatus) -> tuple[object, ...]:
    counts = (f"{count:,}" for count in run.counts.values())
    tokens = f"{run.spent.total:,}" + (f" of {run.max_tokens_total:,}" if run.max_tokens_total else "")
    cost = dollars(run.spent.cost) + (f" of {dollars(run.max_cost)}" if run.max_cost else "")
    return (run.name, run.state, *counts, tokens, cost, dollars(run.projected_cost))


def _remarks(cluster: ClusterStatus, run: RunStatus) -> list[str]:
    remarks = [f"paused: {run.paused}"] if run.state == "paused" else cluster.obstacles(run)
    if run.verifying:
        remarks.append(f"{run.verifying:,} episodes wait for the verifier.")
    if run.unconfirmed.total:
        remarks.append(
            f"about {run.unconfirmed.total:,} more tokens may have been billed for calls that were cut off."
        )
    return remarks


def _worker_row(worker: WorkerStatus) -> tuple[object, ...]:
    remarks = [f"declines {run}: {reason}" for run, reason in worker.declined.items()]
    remarks += filter(None, ["draining" if worker.draining else None, worker.held_back])
    return (
        worker.id,
        worker.pool,
        f"{len(worker.jobs)}/{worker.slots}",
        f"{worker.memory_mb:.0f} MB",
        f"{worker.seen:.0f} s ago",
        "; ".join(remarks) if worker.alive else "silent: its episodes move on",
    )


def _print_jobs(cluster: ClusterStatus, only: str | None) -> None:
    held = [(job, w) for w in cluster.workers if w.alive for job in w.jobs if only in (None, job.run)]
    held.sort(key=lambda pair: -pair[0].seconds)
    if held:
        out.print()
        rows = (
            (job.run, job.episode, job.waiting_for, f"{job.seconds:.0f} s", w.id)
            for job, w in held[:_MOST_JOBS]
        )
        print_table(("run", "episode", "waits for", ">since", "worker"), rows)
    if len(held) > _MOST_JOBS:
        out.print(f"and {len(held) - _MOST_JOBS} that have waited less; --json lists them all.")
