"""A dozen tasks of our own and a scripted model, run through Redis, both pools and the sandbox."""

import itertools
from pathlib import Path

from common.settings import RunSettings, WorkerSettings
from common.status import cluster_status
from common.store import Store
from gradeq import launch
from gradeq.config import Config
from gradeq.connect import connect
from gradeq.demo.model import AGENT, INSPECTOR, JUDGE, scripted_model
from gradeq.terminal import say
from workers.sandbox import can_confine

TASKS = Path(__file__).with_name("tasks.jsonl")


async def run_demo(out: Path | None, redis: str | None) -> int:
    say("The demo's model is scripted. Its score shows the machinery, and is no real model's.", "bold")
    # The only code that runs is the script's own, so the demo can do without confinement.
    worker = WorkerSettings(sandbox="confined" if can_confine() else "none")
    async with connect(redis) as store, scripted_model() as base_url:
        settings = RunSettings(
            tasks=str(TASKS), model=(AGENT,), inspector_model=INSPECTOR, judge_model=JUDGE, base_url=base_url
        )
        name = await _unfinished_name(store)
        status = await launch.run(Config(name, settings, worker), out, redis)
    if status == 0:
        say(f"Next: open report.html in that folder, or try `gradeq show {name} wind-delay`.")
    return status


async def _unfinished_name(store: Store) -> str:
    """An interrupted demo resumes. A finished one is kept, with any labels that it has."""
    over = {run.name for run in (await cluster_status(store)).runs if run.state in ("done", "cancelled")}
    names = itertools.chain(["demo"], (f"demo-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in over)
