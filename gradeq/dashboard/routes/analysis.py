"""The Run page's tabs that analyse it: why it failed, its slices and its history."""

import asyncio
from dataclasses import replace

from aiohttp import web

from common.batches import batches
from gradeq.analysis.columns import Columns, by_value, require_columns, useful_columns
from gradeq.analysis.data import Json
from gradeq.analysis.rows import Row, episode_row
from gradeq.analysis.sections import failures, slices
from gradeq.dashboard.background import Background
from gradeq.dashboard.listing import Paging
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import page, query
from gradeq.dashboard.routes.runs import run_context
from gradeq.dashboard.run_index import RunIndex

routes = web.RouteTableDef()

_TRANSCRIPTS = 50
"""How many are read between two turns of the event loop."""


class Slicing(Paging):
    by: str | None = None


class Failures(Background[Json]):
    """Exceptions and explanations are in no summary, so each miss's transcript is read, once."""

    def __init__(self, index: RunIndex) -> None:
        super().__init__(self._analyse, lambda: (index.episodes.version, index.run_version.explained))
        self._index, self._explained = index, 0
        self._read: dict[str, tuple[Row, Row]] = {}
        """By episode: its row in the index at the time, and its whole row."""

    async def _analyse(self) -> Json:
        index, data = self._index, self._index.data(ordered=True)
        if self._explained != index.run_version.explained:
            self._read, self._explained = {}, index.run_version.explained
        misses = {row.id: row for row in data.rows if row.correct is False}
        unread = [
            each for each, row in misses.items() if each not in self._read or self._read[each][0] is not row
        ]
        for batch in batches(unread, _TRANSCRIPTS):
            async for episode in index.store.episodes(index.name, batch):
                whole = episode_row(episode, data.tasks[episode.task_id], data.run.rules.protocol)
                self._read[episode.id] = misses[episode.id], whole
        whole_rows = {each: self._read[each][1] for each in misses.keys() & self._read.keys()}
        data = replace(data, rows=[whole_rows.get(row.id, row) for row in data.rows])
        return await asyncio.to_thread(
            lambda: (
                failures.of_run(data)
                | {
                    "variants": [
                        {"name": each.variant.name} | failures.of_variant(each) for each in data.variants
                    ]
                }
            )
        )


class Slices(Background[Json]):
    def __init__(self, index: RunIndex, by: str | None) -> None:
        super().__init__(self._slice, lambda: (index.episodes.version, index.run_version.revision))
        self._index, self._by = index, by

    async def _slice(self) -> Json:
        data = self._index.data(ordered=True)
        tasks = [task async for task in self._index.store.tasks(self._index.name)]

        def work() -> Json:
            offered = useful_columns(tasks)
            if not (by := self._by or next(iter(offered), None)):
                return {"by": None}
            columns = Columns([by], tasks)
            require_columns([columns])
            found: dict[str | None, dict[str, Json]] = {
                value: {} for value, _ in by_value(columns.values[by].values())
            }
            for variant in data.variants:
                for each in slices.slices(variant, columns.values[by]):
                    found.setdefault(each["value"], {})[variant.variant.name] = each
            scored = {value: own for value, own in found.items() if own}
            return {"by": by, "columns": list(dict.fromkeys([*offered, by])), "slices": scored}

        return await asyncio.to_thread(work)


def _tab(
    request: web.Request, name: str, context: Json, job: Background[Json], **values: object
) -> web.Response:
    return page(
        request, name, **context | {"moving": context["moving"] or not job.current}, job=job, **values
    )


@routes.get("/runs/{run}/failures")
async def failures_page(request: web.Request) -> web.Response:
    paging = query(request, Paging)
    index, context = await run_context(request)
    job = index.background.get("failures", lambda: Failures(index))
    return _tab(request, "failures", context, await job.ask(), paging=paging)


@routes.get("/runs/{run}/slices")
async def slices_page(request: web.Request) -> web.Response:
    wanted = query(request, Slicing)
    index, context = await run_context(request)
    job = index.background.get(("slices", wanted.by), lambda: Slices(index, wanted.by))
    return _tab(request, "slices", context, await job.ask(), paging=wanted)


@routes.get("/runs/{run}/history")
async def history_page(request: web.Request) -> web.Response:
    paging = query(request, Paging)
    index, context = await run_context(request)
    poller = request.app[POLLER]
    job = await poller.all_runs.history(index).ask()
    # Other runs change this page too.
    running = any(each.state == "running" for each in (await poller.cluster()).runs)
    return _tab(request, "history", context | {"moving": True}, job, paging=paging, running=running)
