"""A run: its list and grid, its report and downloads."""

from aiohttp import web
from pydantic import Field

from common.records.episodes import episode_id
from gradeq.analysis.data import Json
from gradeq.dashboard.exports import EXPORTS, FILES, REPORT_POLICY
from gradeq.dashboard.listing import PER_PAGE, Filter, Paging, Selection, select
from gradeq.dashboard.poller import POLLER, version
from gradeq.dashboard.replies import json, page, query
from gradeq.dashboard.run_index import RunIndex
from gradeq.monitor.bottleneck import bottleneck
from gradeq.monitor.rates import latest_notes

routes = web.RouteTableDef()

_GRID_CELLS, _GRID_TASKS, _GRID_WIDTH = 800, 100, 200
_LISTED = (
    *("id", "task_id", "variant", "repeat", "status", "outcome", "stop_reason", "answer", "correct"),
    *("verdicts", "diagnosis", "needs_review", "unprinted", "no_code", "time", "tokens", "cost"),
)


class Grid(Filter, Paging):
    pass


class Listing(Filter, Paging):
    per_page: int = Field(default=PER_PAGE, ge=1, le=1000)


async def run_context(request: web.Request) -> tuple[RunIndex, Json]:
    """The run's index, and what the head of each of its pages shows."""
    poller, name = request.app[POLLER], request.match_info["run"]
    cluster, status = await poller.run(name)
    index = await poller.indexes.get(name)
    shown, variants = version(status, index.run_version), await index.accuracy.recent()
    return index, {
        "index": index,
        "run": status,
        "version": shown,
        "left": poller.rates.seconds_left(status),
        "held": bottleneck(alone := cluster.replace(runs=(status,))),
        "notes": latest_notes(alone),
        "variants": variants,
        "files": FILES,
        "moving": status.state == "running" or not index.accuracy.current,
    }


async def _filtered(request: web.Request, wanted: Filter) -> tuple[RunIndex, Selection, Json]:
    """With what the head and the filters of the list and of the grid show."""
    index, context = await run_context(request)
    found = await select(index, wanted)
    context["moving"] |= bool(found.search and not found.search.current)
    return index, found, context | {"wanted": wanted, "search": found.search, "counts": found.counts()}


@routes.get("/runs/{run}")
async def run_page(request: web.Request) -> web.Response:
    wanted = query(request, Listing)
    _, found, context = await _filtered(request, wanted)
    total, rows = found.rows(wanted.part(wanted.per_page))
    return page(request, "run", **context, total=total, rows=rows)


@routes.get("/runs/{run}/grid")
async def grid_page(request: web.Request) -> web.Response:
    wanted = query(request, Grid)
    index, found, context = await _filtered(request, wanted)
    names = [variant.name for variant in index.run.variants if wanted.variant in (None, variant.name)]
    repeats = min(index.episodes.repeats, max(1, _GRID_WIDTH // max(1, len(names))))
    size = max(1, min(_GRID_TASKS, _GRID_CELLS // max(1, len(names) * repeats)))
    total, rows = found.rows_of_tasks(wanted.part(size))
    grid = {
        task: [[index.episodes.get(episode_id(task, name, n)) for n in range(repeats)] for name in names]
        for task in dict.fromkeys(row.task_id for row in rows)
    }
    shape = {"names": names, "repeats": repeats, "size": size, "total": total}
    return page(request, "grid", **context, **shape, grid=grid, chosen={row.id for row in rows})


@routes.get("/runs/{run}/files/{file}")
async def download(request: web.Request) -> web.Response:
    name, file = request.match_info["run"], request.match_info["file"]
    if file not in FILES:
        raise web.HTTPNotFound
    content = await request.app[EXPORTS].open(name, file)
    how = "inline" if file == "report.html" else "attachment"
    headers = {
        "Content-Security-Policy": REPORT_POLICY,
        "Content-Disposition": f'{how}; filename="{name}-{file}"',
    }
    return web.Response(body=content, content_type=FILES[file], headers=headers)


@routes.get("/api/runs")
async def list_runs(request: web.Request) -> web.Response:
    """Lists the runs with their progress and spending."""
    poller = request.app[POLLER]
    cluster = await poller.cluster()
    return json({"runs": [poller.rates.run_json(cluster, run) for run in cluster.runs]})


@routes.get("/api/runs/{run}")
async def one_run(request: web.Request) -> web.Response:
    """Adds each variant's accuracy, which lags while `current` is false."""
    poller = request.app[POLLER]
    index, context = await run_context(request)
    found = {"variants": context["variants"], "current": index.accuracy.current, "rules": index.run.rules}
    return json(
        poller.rates.run_json(*await poller.run(index.name)) | found | {"filters": index.episodes.counts({})}
    )


@routes.get("/api/runs/{run}/episodes")
async def list_episodes(request: web.Request) -> web.Response:
    """Lists summaries of episodes. `q` is searched for as by `gradeq search`."""
    wanted, poller, name = query(request, Listing), request.app[POLLER], request.match_info["run"]
    await poller.run(name)
    found = Selection(await poller.indexes.get(name), wanted)
    if found.search:
        await found.search.finish()
    total, rows = found.rows(wanted.part(wanted.per_page))
    episodes = [{field: getattr(row, field) for field in _LISTED} for row in rows]
    return json({"total": total, "page": wanted.page, "per_page": wanted.per_page, "episodes": episodes})
