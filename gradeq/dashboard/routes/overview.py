"""The cluster: its page and its events."""

from aiohttp import web

from gradeq.dashboard.charts import chart, per_minute
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import json, page
from gradeq.monitor.bottleneck import bottleneck
from gradeq.monitor.rates import latest_notes

routes = web.RouteTableDef()

_ACCURACY_SECONDS = 0.3
"""How long the first look waits for the runs' accuracies. Those that take longer follow."""


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    poller = request.app[POLLER]
    cluster, rates = await poller.cluster(), poller.rates
    queues = [
        (it, chart(rates.series("waiting", it.pool)), chart(per_minute(rates.series("finished", it.pool))))
        for it in rates.queues(cluster)
    ]
    held, notes = bottleneck(cluster), latest_notes(cluster)[:6]
    await poller.all_runs.reading.ask(_ACCURACY_SECONDS)
    shown = {"queues": queues, "held": held, "notes": notes, "accuracy": poller.all_runs.accuracy}
    return page(request, "overview", cluster=cluster, rates=rates, **shown)


@routes.get("/api/status")
async def status(request: web.Request) -> web.Response:
    """Gives `runs`, `queues`, `workers`, `limits`, `notes` and `bottleneck`."""
    poller = request.app[POLLER]
    return json(poller.rates.overview_json(await poller.cluster()))


@routes.get("/api/events", allow_head=False)
async def events(request: web.Request) -> web.StreamResponse:
    """Streams server-sent events: `status` each second, `episode` for each that finishes, and `trouble` while
    Redis is down.

    `status` is as /api/status, and comes on connecting too. `episode` holds `run` and a `Summary`, and comes
    again after a regrade. Nothing is replayed.
    """
    poller = request.app[POLLER]
    return await poller.scripts.stream(request, await poller.script_event())


@routes.get("/live", allow_head=False)
async def live(request: web.Request) -> web.StreamResponse:
    """The heartbeat that tells pages when to update."""
    poller = request.app[POLLER]
    return await poller.pages.stream(request, poller.page_event())
