"""Follow a run to its end, write its folder, and say how it went."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from common.queues.status import cluster_status
from common.records.status import BY_REQUEST, RunStatus
from common.store.redis_store import RunDamaged, Store
from common.wording import counted, dollars
from gradeq.connect import LONG_TIMEOUT
from gradeq.console.status import unconfirmed_remark, warn_of_causes
from gradeq.console.terminal import err, out, say, warn
from gradeq.exports.run_folder import export_run
from gradeq.runner.local_workers import LocalWorkers
from gradeq.runner.summary import print_summary

INTERRUPTED = 130
_LINE_EVERY = 15
_GIVE_UP_AFTER = 15


async def follow(
    store: Store,
    name: str,
    out_dir: Path | None,
    local: LocalWorkers | None = None,
    queued: int = 0,
    *,
    show: Callable[[Mapping[str, Any]], None] | None = None,
    explanations: bool = False,
) -> int:
    """Returns the exit status. The folder is written however the run ends, unless Redis has lost a part.

    `show` prints the summary. Only a command that asks for `explanations` waits for them.
    """
    interrupted = asyncio.Event()
    loop = asyncio.get_running_loop()
    for stop in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(stop, interrupted.set)
    try:
        await _watch(store, name, local, interrupted, explanations)
    finally:
        loop.remove_signal_handler(signal.SIGTERM)
        loop.remove_signal_handler(signal.SIGINT)
    if interrupted.is_set() and not local:
        say("Stopped waiting. The run goes on.")
        return INTERRUPTED
    if interrupted.is_set():
        say("Stopping: waiting for replies that are already paid for. Ctrl-C again stops at once.")
    if local:
        await local.stop()
    await store.require_whole(name)
    run = _followed((await cluster_status(store, name)).runs[0], explanations)
    if run.total < queued:
        raise RunDamaged(name, "list of episodes")
    folder, summary = await export_run(store, name, out_dir)
    (show or print_summary)(summary)
    _explain(run, has_workers=bool(local))
    if run.failed:
        await warn_of_causes(store, name)
    out.print(str(folder))
    return INTERRUPTED if interrupted.is_set() else 0 if run.complete and not run.unexplained else 1


def _followed(run: RunStatus, explanations: bool) -> RunStatus:
    if explanations:
        return run
    backlog = run.backlog | {"verifier": max(run.backlog["verifier"] - run.explaining, 0)}
    return run.replace(explaining=0, unexplained=0, backlog=backlog)


async def _watch(
    store: Store, name: str, local: LocalWorkers | None, interrupted: asyncio.Event, explanations: bool
) -> None:
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    last_line = last_unblocked = last_outage = time.monotonic()
    told: set[str] = set()
    # To end would take the workers from whoever means to resume. But a script must not hang.
    attended, paused = bool(local) and sys.stderr.isatty(), False
    if (await cluster_status(store, name)).runs[0].state == "running":
        say("To watch it in a browser, run `gradeq dashboard` in this folder.", "dim")
    with Progress(
        *columns, console=err, transient=True, auto_refresh=False, disable=not err.is_terminal
    ) as bar:
        line = bar.add_task("")
        while not interrupted.is_set():
            cluster = await cluster_status(store, name)
            run, now = _followed(cluster.runs[0], explanations), time.monotonic()
            was_paused, paused = paused, run.state == "paused" and run.paused == BY_REQUEST and attended
            if run.state != "running" and not paused:
                return
            if paused and not was_paused:
                say(f"Paused. Waiting for Resume on the dashboard, or `gradeq resume {name}`. Ctrl-C stops.")
            elif was_paused and not paused:
                say("Resumed.")
            bar.update(
                line, completed=run.finished, total=run.total, description=progress_words(run), refresh=True
            )
            if not err.is_terminal and now - last_line > _LINE_EVERY:
                last_line = now
                say(f"{run.finished:,}/{run.total:,} finished; {progress_words(run)}")
            blockers = cluster.blockers(run)
            last_unblocked = last_unblocked if blockers else now
            if now - last_unblocked > 3:
                for blocker in set(blockers) - told:
                    told.add(blocker)
                    warn(blocker)
            if local:
                await local.keep_up()
                if blockers and now - last_unblocked < LONG_TIMEOUT and await store.locations.problem(name):
                    last_outage = time.monotonic()
                if now - max(last_unblocked, last_outage) > _GIVE_UP_AFTER and not run.counts["running"]:
                    return
            await asyncio.sleep(0.5)


def progress_words(run: RunStatus) -> str:
    shown = {status: run.counts[status] for status in ("running", "grading", "error", "ungraded")}
    words = [
        f"{count:,} {status}"
        for status, count in (shown | {"verifying": run.verifying, "to explain": run.explaining}).items()
        if count
    ]
    spent = f"{run.spent.total:,} tokens" if run.spent.cost is None else dollars(run.spent.cost)
    return ", ".join([*["paused"] * (run.state == "paused"), *words, spent])


def _explain(run: RunStatus, *, has_workers: bool) -> None:
    """Say what is missing. Only a command that has workers of its own does more when it is given again."""
    if run.shortfall:
        warn(f"Run {run.name} is incomplete: {run.shortfall}.")
    if run.state == "paused":
        warn(f"Run {run.name} is paused: {run.paused}")
    if run.state in ("paused", "running"):
        left = counted(run.total - run.finished or run.verifying + run.explaining, "episode")
        resume = f"`gradeq resume {run.name}`"
        how = (
            f"The same command resumes; with workers of your own, {resume} does"
            if has_workers
            else f"{resume} resumes"
        )
        say(f"{left} to go{', which need a higher cap' if run.at_cap else ''}. {how}.")
    if run.failed:
        warn(
            f"{counted(run.failed, 'episode')} failed on our side or the provider's, "
            f"and stayed out of the accuracy. `gradeq status {run.name}` shows why; "
            f"{'the same command or ' if has_workers else ''}`gradeq retry {run.name}` tries again."
        )
    if run.unverified:
        warn(f"{counted(run.unverified, 'episode')} lack verdicts. `gradeq verify {run.name}` tries again.")
    if run.unexplained:
        warn(
            f"The model failed to explain {counted(run.unexplained, 'episode')}. "
            f"`gradeq status {run.name}` shows why, and `gradeq explain {run.name}` tries again."
        )
    if run.unconfirmed.total:
        warn(f"Beyond this run's cost, {unconfirmed_remark(run)}")
    if run.counts["cancelled"]:
        warn(
            f"{counted(run.counts['cancelled'], 'episode')} cancelled. "
            f"`gradeq retry {run.name} --cancelled` undoes that."
        )
