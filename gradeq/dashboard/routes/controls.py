"""Pausing, resuming, cancelling and retrying a run."""

from aiohttp import web

from common.queues import control
from common.store.locks import run_lock
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import Input, body, json

routes = web.RouteTableDef()


class Retry(Input):
    cancelled: bool = False


@routes.post("/api/runs/{run}/{action:pause|resume|cancel|retry}")
async def steer(request: web.Request) -> web.Response:
    """Acts as that command does."""
    poller, name, action = request.app[POLLER], request.match_info["run"], request.match_info["action"]
    options, store, count = await body(request, Retry), poller.store, None
    await store.run(name)
    if action == "pause":
        await control.pause(store, name)
    elif action == "resume":
        async with run_lock(store, name):
            await control.resume(store, await store.run(name))
    elif action == "cancel":
        count = await control.cancel(store, name)
    else:
        count = await control.retry(store, name, cancelled=options.cancelled)
    return json({"state": (await poller.run(name, exact=True))[1].state, "episodes": count})
