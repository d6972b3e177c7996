"""Pausing, resuming, cancelling and retrying a run. Each says what it did, also where that is nothing."""

from typing import NamedTuple

from aiohttp import web

from common.queues import control
from common.records.settings import Amount, Count, RunSettings
from common.records.status import RunStatus
from common.store.locks import run_lock
from common.store.redis_store import Store
from common.wording import counted, dollars
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import Input, body, json
from producer.planning.merge import update

routes = web.RouteTableDef()


class Options(Input):
    cancelled: bool = False
    """For `retry`: the cancelled episodes too."""
    max_cost: Amount | None = None
    """For `resume`: a new cap."""
    max_tokens_total: Count | None = None
    """For `resume`: a new cap."""


class Result(NamedTuple):
    message: str
    episodes: int | None = None
    started: bool = False
    """Work was set going, so the page also reports how the run next stops."""


async def _pause(store: Store, run: RunStatus, options: Options) -> Result:
    await control.pause(store, run.name)
    if run.state != "running":
        return Result(f"Nothing to pause: the run is already {run.shown_state}.")
    return Result("Paused. Replies that are on their way are still recorded.")


async def _resume(store: Store, run: RunStatus, options: Options) -> Result:
    caps = options.model_dump(exclude={"cancelled"}, exclude_none=True)
    async with run_lock(store, run.name):
        stored = await store.run(run.name)
        await control.resume(store, update(stored, RunSettings(**caps), "resume") if caps else stored)
    amounts = (dollars(cap) if name == "max_cost" else counted(cap, "token") for name, cap in caps.items())
    changes = "".join(f"The cap is now {amount}. " for amount in amounts)
    if run.state == "paused":
        unchanged = ", under the same cap" if run.at_cap and not caps else ""
        return Result(f"{changes}Resumed{unchanged}.", started=True)
    message = changes.strip() or f"Nothing to resume: the run is already {run.shown_state}."
    return Result(message, started=run.state == "running")


async def _cancel(store: Store, run: RunStatus, options: Options) -> Result:
    if count := await control.cancel(store, run.name):
        return Result(f"Cancelled {counted(count, 'episode')}. Finished ones are kept.", count)
    return Result("Nothing to cancel: no episode was unfinished.", 0)


async def _retry(store: Store, run: RunStatus, options: Options) -> Result:
    if count := await control.retry(store, run.name, cancelled=options.cancelled):
        return Result(f"Queued {counted(count, 'episode')} again.", count, started=True)
    if run.failed or (options.cancelled and run.counts["cancelled"]):
        return Result("Nothing to retry: these have no response, and the run has no agent to make one.", 0)
    return Result("Nothing to retry: no episode is in error.", 0, started=run.state == "running")


_ACTIONS = {"pause": _pause, "resume": _resume, "cancel": _cancel, "retry": _retry}


@routes.post("/api/runs/{run}/{action:pause|resume|cancel|retry}")
async def steer(request: web.Request) -> web.Response:
    """Acts as that command does, and gives a `message`."""
    poller, name, action = request.app[POLLER], request.match_info["run"], request.match_info["action"]
    options = await body(request, Options)
    _, before = await poller.run(name, exact=True)
    result = await _ACTIONS[action](poller.store, before, options)
    cluster, after = await poller.run(name, exact=True)
    if cluster.blockers(after):
        result = result._replace(message=f"{result.message} But no worker takes the run.", started=False)
    return json(result._asdict() | {"state": after.state})
