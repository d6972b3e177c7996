"""Commands that put work on the queues, and wait for it."""

from typing import Annotated, Any

import typer

from common.errors import InputError
from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Out, Redis, RunName, command

Tasks = Annotated[
    str | None,
    typer.Argument(metavar="TASKS", help="A task file, `qrdata` or `dsgym-qrdata`.", show_default=False),
]
Name = Annotated[
    str | None, typer.Option(metavar="RUN", help="The run's name. The same name again resumes it.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the matrix and a rough cost, and stop.")]
_RUN_OPTIONS = (
    options.TASKS,
    options.MATRIX,
    options.ENDPOINT,
    options.KNOWLEDGE,
    options.GRADING,
    options.VERIFIER,
    options.SEARCH,
    options.LIMITS,
)


@command(*_RUN_OPTIONS, options.WORKER)
async def run(
    tasks: Tasks = None,
    name: Name = None,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    out: Out = None,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Run and grade the tasks with local workers.

    It shows progress and writes the run folder. The same command again resumes.
    """
    from gradeq.config import load_config
    from gradeq.runner import launch

    settings = load_config(config, flags | {"tasks": tasks, "name": name})
    return await launch.print_plan(settings, redis) if dry_run else await launch.run(settings, out, redis)


@command(*_RUN_OPTIONS, options.SANDBOX)
async def submit(
    tasks: Tasks = None,
    name: Name = None,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Queue the tasks for other workers.

    It prints the run's name. `--python` and `--sandbox` are for trying the graders first.
    """
    from gradeq.config import load_config
    from gradeq.runner import launch

    settings = load_config(config, flags | {"tasks": tasks, "name": name})
    return await launch.print_plan(settings, redis) if dry_run else await launch.submit_only(settings, redis)


@command()
async def wait(run: RunName, out: Out = None, redis: Redis = None) -> int:
    """Wait for a run, and write its folder.

    It also returns when the run pauses.
    """
    from gradeq.connect import LONG_TIMEOUT, connect
    from gradeq.exports.run_folder import folder_for
    from gradeq.runner.follow import follow

    async with connect(redis, LONG_TIMEOUT) as store:
        await store.run(run)
        return await follow(store, run, folder_for(run, out), explanations=True)


@command(options.TASK_FILE, options.GRADING, options.ENDPOINT, options.LIMITS, options.SANDBOX)
async def regrade(
    run: RunName,
    tasks: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The task file, with corrected truths, tolerances or columns."),
    ] = None,
    config: ConfigFile = None,
    out: Out = None,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Grade again by other rules.

    The transcripts stay as they are, and earlier grades are kept.
    """
    from gradeq.config import load_config
    from gradeq.runner import launch

    if not tasks and (stray := [name for name in options.TASK_FILE if flags[name]]):
        raise InputError(f"--{stray[0]} says how to read the file of --tasks. Give that too.")
    settings = load_config(config, flags | {"tasks": tasks})
    return await launch.regrade(run, settings, out, redis, correcting=bool(tasks))


@command(options.VERIFIER, options.ENDPOINT, options.LIMITS, options.WORKER)
async def verify(
    run: RunName,
    prompts: Annotated[
        str | None, typer.Option(metavar="DIR", help="Prompts that replace the verifier's built-in ones.")
    ] = None,
    config: ConfigFile = None,
    out: Out = None,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Score each step that has no verdict."""
    from gradeq.config import load_config
    from gradeq.runner import launch

    return await launch.verify(run, load_config(config, flags | {"prompts": prompts}), out, redis)
