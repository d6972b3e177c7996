"""The overview and a stream of finished episodes, in a terminal."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack
from json import dumps

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from common.queues.status import cluster_status
from common.records.status import ClusterStatus, RunStatus
from common.records.summaries import Summary
from common.store.feed import Feed
from common.store.redis_store import Store
from common.wording import shorten
from gradeq.console.status import spending
from gradeq.console.terminal import out, plain, table
from gradeq.monitor.bottleneck import bottleneck
from gradeq.monitor.rates import RateHistory, duration, latest_notes, result

_EARLIER_CHANGES = 30
"""About ten episodes, as `tail` starts with ten lines."""
_REPEAT_SECONDS = 15
_MOST_ROWS = 6
_WIDTH_FOR_FACTS = 110
_COLOURS = {"correct": "green", "wrong": "red", "error": "yellow", "ungraded": "yellow"}


async def tail(store: Store, name: str | None, *, json: bool) -> int:
    """Follow one run until it stops, or all of them for ever. Returns the exit status."""
    feed, rates = Feed(store, _EARLIER_CHANGES), RateHistory()
    told, told_at = None, 0.0
    with ExitStack() as stack:
        live = None
        if out.is_terminal and not json:
            live = stack.enter_context(Live(console=out, auto_refresh=False))
        while True:
            cluster = await cluster_status(store, name)
            rates.add(cluster)
            for run, summary in await feed.finished(run.name for run in reversed(cluster.runs)):
                _print_episode(run, summary, json=json)
            gist = bottleneck(cluster).kind, [run.state for run in cluster.runs]
            if live:
                live.update(Group(*_overview(cluster, rates)), refresh=True)
            elif gist != told or time.monotonic() - told_at > _REPEAT_SECONDS:
                told, told_at = gist, time.monotonic()
                _print_status(cluster, rates, json=json)
            if name and (only := cluster.runs[0]).state != "running":
                return 0 if only.complete else 1
            await asyncio.sleep(1)


def _print_json(event: str, fields: dict[str, object]) -> None:
    """In ASCII: the C1 controls are legal in JSON, and a terminal would act on them."""
    print(dumps({"event": event, **fields}), flush=True)


def _print_episode(run: str, episode: Summary, *, json: bool) -> None:
    if json:
        _print_json("episode", {"run": run, **episode.model_dump()})
        return
    answer = shorten(episode.answer or "-", 60)
    word = result(episode.status, episode.correct)
    rest = plain(f" {run} {episode.id}  answer {answer}")
    line = Text.assemble((time.strftime("%H:%M:%S "), "dim"), (f"{word:9}", _COLOURS.get(word, "")), rest)
    facts = f"  {episode.outcome or '-'}  {episode.time:.1f} s  {episode.tokens:,} tokens"
    if not out.is_terminal or out.width >= _WIDTH_FOR_FACTS:
        line.append(facts)
    out.print(line)


def _shown(cluster: ClusterStatus) -> list[RunStatus]:
    return [run for run in cluster.runs if run.state in ("running", "paused")] or list(cluster.runs[:1])


def _print_status(cluster: ClusterStatus, rates: RateHistory, *, json: bool) -> None:
    if json:
        _print_json("status", rates.overview_json(cluster))
        return
    held = bottleneck(cluster)
    runs = "".join(f"{_run_words(run)}; " for run in _shown(cluster))
    out.print(
        plain(" ".join(f"{time.strftime('%H:%M:%S')} status {runs}{held.title}. {held.advice}".split()))
    )


def _run_words(run: RunStatus) -> str:
    shortfall = f" (incomplete: {run.shortfall})" if run.shortfall else ""
    return f"{run.name} {run.state} {run.finished:,}/{run.total:,}{shortfall}"


def _overview(cluster: ClusterStatus, rates: RateHistory) -> Iterator[RenderableType]:
    held = bottleneck(cluster)
    yield Text.assemble(
        "\n", (plain(held.title), "bold yellow" if held.needs_action else "bold"), ". ", plain(held.advice)
    )
    runs = [_run_row(run, rates) for run in _shown(cluster)]
    queues = [
        (q.pool, f"{q.waiting:,}", f"{q.busy}/{q.slots}", _rate(q.per_minute)) for q in rates.queues(cluster)
    ]
    workers = [
        (w.id, w.pool, f"{len(w.jobs)}/{w.slots}", f"{duration(w.seen)} ago", w.held_back or "")
        for w in cluster.workers
    ]
    limits = [
        (it.limit.name, _rate(it.rpm, it.limit.rpm), _rate(it.tpm, it.limit.tpm), it.limit.refused)
        for it in rates.limits(cluster)
    ]
    for headers, rows in (
        (("run", "state", ">graded", ">failed", ">left", ">tokens", ">cost"), runs),
        (("queue", ">waiting", ">busy", ">a minute"), queues),
        (("worker", "pool", ">busy", ">seen", ""), workers),
        (("model", ">requests a minute", ">tokens a minute", ">429s"), limits),
    ):
        if rows:
            yield Group("", table(headers, rows[:_MOST_ROWS]))
        if len(rows) > _MOST_ROWS:
            yield Text(f"and {len(rows) - _MOST_ROWS} more", "dim")
    for note in latest_notes(cluster)[:2]:
        yield Text(plain(shorten(f"{note.run} {note.episode} {note.message}", 200)), "yellow")


def _run_row(run: RunStatus, rates: RateHistory) -> tuple[object, ...]:
    left = rates.seconds_left(run)
    return (
        run.name,
        run.shown_state,
        f"{run.counts['graded']:,}/{run.total:,}",
        run.failed,
        "-" if left is None else duration(left),
        *spending(run),
    )


def _rate(rate: float | None, limit: float = 0) -> str:
    return ("-" if rate is None else f"{rate:,.0f}") + (f" of {limit:,.0f}" if limit else "")
