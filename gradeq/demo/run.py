"""A dozen tasks of our own and a scripted model, run through Redis, the workers and the sandbox."""

import itertools
import socket
from pathlib import Path

from common.errors import InputError
from common.queues.status import cluster_status
from common.records.settings import RunSettings, WorkerSettings
from common.store.redis_store import Store
from common.store.url import read_url
from gradeq.config import Config
from gradeq.connect import LONG_TIMEOUT, connect, redis_url
from gradeq.console.terminal import say
from gradeq.demo.model import AGENT, EXPLAINER, INSPECTOR, JUDGE, scripted_model
from gradeq.exports.run_folder import folder_for
from gradeq.runner import launch
from gradeq.runner.explain import explain
from gradeq.runner.follow import follow
from workers.sandbox import can_confine

TASKS = Path(__file__).with_name("tasks.jsonl")

_LOOPBACK = "127.0.0.1"


async def run_demo(out: Path | None, redis: str | None, *, cluster: bool = False) -> int:
    say("The demo's model is scripted. Its score shows the machinery, and is no real model's.", "bold")
    # The only code that runs is the script's own, so the demo can do without confinement.
    worker = WorkerSettings(sandbox="confined" if can_confine() else "none")
    async with (
        connect(redis, LONG_TIMEOUT) as store,
        scripted_model(_address_beside(redis_url(redis)) if cluster else _LOOPBACK) as base_url,
    ):
        settings = RunSettings(
            tasks=str(TASKS), model=(AGENT,), inspector_model=INSPECTOR, judge_model=JUDGE, base_url=base_url
        )
        name = await _unfinished_name(store)
        config = Config(name, settings, worker, restart=("demo", *["--cluster"] * cluster))
        if cluster:
            folder = folder_for(name, out)
            status = await launch.submit_only(config, redis) or await follow(store, name, folder)
        else:
            status = await launch.run(config, out, redis)
        endpoint = Config(name, RunSettings(base_url=base_url), worker)
        status = status or await explain(name, EXPLAINER, endpoint, out, redis)
    if status == 0:
        say(f"Next: open report.html in that folder, or try `gradeq show {name} wind-delay`.")
    return status


def _address_beside(redis: str | None) -> str:
    """Our address on the network that leads to Redis. Workers are on it too, and may not know our name."""
    if not (redis and (host := read_url(redis).options.get("host"))):
        return _LOOPBACK
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((host, 6379))  # This picks a route, and sends nothing.
        except OSError:
            raise InputError(
                f"The demo needs an IPv4 route to Redis at {host}. Leave out --cluster."
            ) from None
        return str(probe.getsockname()[0])


async def _unfinished_name(store: Store) -> str:
    """An interrupted demo resumes. A finished one is kept, with any labels that it has."""
    over = {run.name for run in (await cluster_status(store)).runs if run.state in ("done", "cancelled")}
    names = itertools.chain(["demo"], (f"demo-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in over)
