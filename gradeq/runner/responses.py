"""What `grade` does, from a file of responses to an exit status."""

import os
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from common.store.redis_store import Store
from common.wording import counted
from gradeq.config import Config
from gradeq.connect import LONG_TIMEOUT, connect
from gradeq.console.terminal import say, warn
from gradeq.exports.run_folder import folder_for
from gradeq.runner.follow import follow
from gradeq.runner.graders import check_evaluations, check_graders
from gradeq.runner.launch import save_restart, tell_of_older_rules, unserved, warn_of_same_family
from gradeq.runner.local_workers import local_workers
from grading.match import answers
from producer.planning.response_runs import prepared_grading, submit_responses
from producer.problems import listed
from producer.responses.sources import open_responses

_RESPONSES_A_WORKER = 5000
_MOST_WORKERS = 8


async def grade_file(file: Path, config: Config, out_dir: Path | None, redis: str | None) -> int:
    settings, worker = config.run, config.worker
    if settings.protocol == "paper" and not settings.judge_model:
        warn("The paper's cascade needs --judge-model. Without one the blind answer decides.")
    await check_graders(settings, worker)
    with open_responses(file, settings, answers, partial(say, style="dim"), warn) as responses:
        if responses.data:
            await check_evaluations(responses.with_files_or_rubric, responses.data, worker)
        async with connect(redis, LONG_TIMEOUT) as store, AsyncExitStack() as workers:
            async with prepared_grading(store, file, responses, settings, config.name) as run:
                folder = folder_for(run.name, out_dir)
                pools = await unserved(store, "grading")
                warn_of_same_family(run)
                tell_of_older_rules(run)
                pools *= min(1 + len(responses) // _RESPONSES_A_WORKER, os.cpu_count() or 1, _MOST_WORKERS)
                local = await workers.enter_async_context(local_workers(store, run, pools, worker, redis))
                known = len(responses) - await submit_responses(store, run, responses)
                await save_restart(store, run.name, config, out_dir, redis)
            already = f", of which it already had {known:,}" if known else ""
            say(f"Run {run.name}: {counted(len(responses), 'response')}{already}.")
            status = await follow(store, run.name, folder, local, len(responses))
            await _list_unconfident(store, run.name)
    return status


async def _list_unconfident(store: Store, name: str) -> None:
    if unsure := [summary.id async for summary in store.summaries(name) if summary.needs_review]:
        say(
            f"To review: {counted(len(unsure), 'response')} with no confident answer: {listed(unsure, 20)}. "
            f"results.csv marks each as `needs_review`, and `gradeq show {name} EPISODE` shows one."
        )
