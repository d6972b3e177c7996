"""Two runs or variants, compared as `gradeq compare` does it."""

import asyncio
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from aiohttp import web
from pydantic import Field

from common.batches import split
from common.store.redis_store import NoSuchRun
from gradeq.analysis.comparison import Pair, Side, caveats, changed_tasks, compare
from gradeq.analysis.data import Json
from gradeq.analysis.rows import Row
from gradeq.analysis.sides import pair_up
from gradeq.dashboard.background import Background
from gradeq.dashboard.listing import Paging
from gradeq.dashboard.poller import POLLER, Poller
from gradeq.dashboard.replies import page, query

routes = web.RouteTableDef()


class Choice(Paging):
    a: str | None = None
    """RUN or RUN:VARIANT. Without `b`, a run's other variants are compared with its first."""
    b: str | None = None
    fixed_tasks: bool = False
    pair: int = Field(default=1, ge=1)
    """Which of several comparisons has its tasks shown."""


class Compared(NamedTuple):
    a: Side
    b: Side
    figures: Json
    caveats: list[str]
    changed: list[Pair]


async def _comparisons(
    poller: Poller, names: Sequence[str], *, fixed_tasks: bool
) -> Background[list[Compared]]:
    wanted = [(run, variant or None) for run, _, variant in (name.partition(":") for name in names)]
    indexes = [await poller.indexes.get(run) for run in dict.fromkeys(run for run, _ in wanted)]

    def work_out(pairs: list[tuple[Side, Side]]) -> list[Compared]:
        return [
            Compared(a, b, figures, caveats(figures | {"a": "A", "b": "B"}), changed_tasks(a.data, b.data))
            for (a, b), figures in zip(pairs, compare(pairs, fixed_tasks=fixed_tasks), strict=True)
        ]

    async def work() -> list[Compared]:
        runs = {index.name: index.data(ordered=True) for index in indexes}
        return await asyncio.to_thread(lambda: work_out(pair_up(wanted, runs)))

    return indexes[0].background.get(
        ("compare", *names, fixed_tasks, *indexes),
        lambda: Background(work, lambda: tuple(index.episodes.version for index in indexes)),
    )


def _by_answer(rows: Sequence[Row]) -> list[list[Row]]:
    """The commonest answer comes first."""
    return sorted(
        split(rows, lambda row: (row.answer, row.correct, row.score)).values(), key=len, reverse=True
    )


@routes.get("/compare")
async def compare_page(request: web.Request) -> web.Response:
    wanted, poller = query(request, Choice), request.app[POLLER]
    statuses = (await poller.cluster()).runs
    stored = await asyncio.gather(*map(poller.store.find_run, await poller.store.run_names()))
    runs = {run.name: [variant.name for variant in run.variants] for run in stored if run}
    names, job, gone = [name for name in (wanted.a, wanted.b) if name], None, None
    if wanted.a and (wanted.b or len(runs.get(wanted.a, ())) > 1):
        try:
            job = await (await _comparisons(poller, names, fixed_tasks=wanted.fixed_tasks)).ask()
        except NoSuchRun as error:
            # The page stays, since the run may be made again, or another be chosen.
            gone = str(error)
    command = shlex.join(["gradeq", "compare", *names, *["--fixed-tasks"] * wanted.fixed_tasks])
    compared = {name.partition(":")[0] for name in names}
    running = any(each.state == "running" for each in statuses if each.name in compared)
    return page(
        request,
        "compare",
        wanted=wanted,
        runs=runs,
        job=job,
        gone=gone,
        command=command,
        running=running,
        by_answer=_by_answer,
    )
