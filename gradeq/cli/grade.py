"""Commands for agents that run elsewhere: hand out the tasks, and grade what comes back."""

import os
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Out, Redis, command

if TYPE_CHECKING:
    from common.store.redis_store import Store

_RESPONSES_A_WORKER = 5000
_MOST_WORKERS = 8

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="Responses: CSV, xlsx, Parquet, JSON, JSON Lines, or a harness's results.",
        show_default=False,
    ),
]
Truths = Annotated[
    str | None,
    typer.Option("--tasks", metavar="TASKS", help="The task file. Rows then need only `id` and `response`."),
]
Name = Annotated[str | None, typer.Option(metavar="RUN", help="Default: from the file's name and content.")]
Tasks = Annotated[
    str, typer.Argument(metavar="TASKS", help="A task file, `qrdata` or `dsgym-qrdata`.", show_default=False)
]
Handout = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder. Default: tasks/NAME.")]


@command(
    options.TASK_FILE,
    options.GRADING,
    options.ENDPOINT,
    options.LIMITS,
    options.SANDBOX,
)
async def grade(
    file: File,
    tasks: Truths = None,
    name: Name = None,
    config: ConfigFile = None,
    out: Out = None,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Grade responses made elsewhere.

    Without --judge-model it calls no model.
    """
    from common.queues.repair import repair
    from common.store.locks import run_lock
    from common.wording import counted
    from gradeq.config import load_config
    from gradeq.connect import LONG_TIMEOUT, connect
    from gradeq.console.terminal import say, warn
    from gradeq.exports.run_folder import folder_for
    from gradeq.runner import launch
    from gradeq.runner.follow import follow
    from gradeq.runner.graders import check_evaluations, check_graders
    from gradeq.runner.local_workers import local_workers
    from grading.match import answers
    from producer.planning.response_runs import plan_grading, submit_responses
    from producer.responses.sources import open_responses

    given = load_config(config, flags | {"tasks": tasks, "name": name})
    if given.run.protocol == "paper" and not given.run.judge_model:
        warn("The paper's cascade needs --judge-model. Without one the blind answer decides.")
    await check_graders(given.run, given.worker)
    with open_responses(file, given.run, answers, partial(say, style="dim"), warn) as responses:
        if responses.data:
            await check_evaluations(responses.with_files_or_rubric, responses.data, given.worker)
        async with connect(redis, LONG_TIMEOUT) as store, AsyncExitStack() as stack:
            name = (await plan_grading(store, file, responses, given.run, given.name)).name
            async with run_lock(store, name):
                await repair(store, name, responses.tasks)
                run = await plan_grading(store, file, responses, given.run, name)
                folder = folder_for(name, out)
                pools = await launch.unserved(store, "grading")
                launch.warn_of_same_family(run)
                launch.tell_of_older_rules(run)
                pools *= min(1 + len(responses) // _RESPONSES_A_WORKER, os.cpu_count() or 1, _MOST_WORKERS)
                local = await stack.enter_async_context(local_workers(store, run, pools, given.worker, redis))
                known = len(responses) - await submit_responses(store, run, responses)
            already = f", of which it already had {known:,}" if known else ""
            say(f"Run {name}: {counted(len(responses), 'response')}{already}.")
            status = await follow(store, name, folder, local, len(responses))
            await _list_unconfident(store, name)
    return status


async def _list_unconfident(store: "Store", name: str) -> None:
    from common.wording import counted
    from gradeq.console.terminal import say
    from producer.problems import listed

    if unsure := [summary.id async for summary in store.summaries(name) if summary.needs_review]:
        say(
            f"To review: {counted(len(unsure), 'response')} with no confident answer: {listed(unsure, 20)}. "
            f"results.csv marks each as `needs_review`, and `gradeq show {name} EPISODE` shows one."
        )


@command(options.TASKS, {"seed": options.MATRIX["seed"]})
async def tasks(source: Tasks, out: Handout = None, redis: Redis = None, **flags: Any) -> None:
    """Write the tasks without their truths.

    The folder has their data files too, for an agent that runs elsewhere.
    """
    from common.wording import counted
    from gradeq.config import load_config
    from gradeq.console import terminal
    from gradeq.runner import launch
    from producer.planning.plan import name_from_file
    from producer.tasks.handout import write_handout

    _, chosen = await launch.choose_tasks(load_config(None, flags | {"tasks": source}), redis)
    folder = out or Path("tasks", name_from_file(source))
    write_handout(chosen, folder)
    terminal.say(
        f"Wrote {counted(len(chosen.tasks), 'task')}. Save the agent's replies with `id` and "
        f"`response`, then run `gradeq grade FILE --tasks {source}`."
    )
    terminal.out.print(str(folder))
