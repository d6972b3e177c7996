"""Go on with a stored run, with workers of the command's own. It needs no task file."""

import contextlib
from pathlib import Path

from common.queues import control
from common.queues.status import cluster_status
from common.records.runs import Run
from common.records.settings import RunSettings, WorkerSettings
from common.records.status import POOLS, Pool, RunStatus
from common.store.locks import run_lock
from gradeq.connect import LONG_TIMEOUT, connect
from gradeq.console.terminal import say
from gradeq.exports.run_folder import folder_for
from gradeq.runner.follow import follow
from gradeq.runner.launch import missing_workers
from producer.planning.merge import update


async def resume_with_workers(
    name: str, limits: RunSettings, worker: WorkerSettings, out_dir: Path | None, redis: str | None
) -> int:
    async with connect(redis, LONG_TIMEOUT) as store, contextlib.AsyncExitStack() as workers:
        async with run_lock(store, name):
            run, folder = update(await store.run(name), limits, "resume"), folder_for(name, out_dir)
            status = (await cluster_status(store, name)).runs[0]
            pools = _pools_needed(run, status)
            local = await workers.enter_async_context(
                missing_workers(store, run, pools, folder, worker, redis)
            )
            await control.resume(store, run)
        say(f"Resuming run {name}." if pools else f"Run {name} has no work waiting.")
        return await follow(store, name, folder, local, explanations=bool(status.explaining))


def _pools_needed(run: Run, status: RunStatus) -> list[Pool]:
    agents = status.counts["queued"] + status.counts["running"]
    work = {
        "agent": agents,
        "grading": agents or status.counts["grading"],
        "verifier": (agents and run.settings.verifier_model) or status.verifying or status.explaining,
    }
    return [pool for pool in POOLS if work[pool]]
