"""Commands that steer a run."""

import sys
from typing import Annotated, Any

import typer

from common.errors import InputError
from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Out, Redis, RunName, command


@command()
async def pause(run: RunName, redis: Redis = None) -> None:
    """Stop spending on a run.

    Replies that are on their way are recorded, and its slots go to other runs. A `gradeq run` in a
    terminal waits until the run is resumed; in a script it ends.
    """
    from common.queues import control
    from gradeq.connect import connect

    async with connect(redis) as store:
        await store.run(run)
        await control.pause(store, run)
    print(f"Paused {run}.")


@command(options.LIMITS, options.ENDPOINT, options.WORKER)
async def resume(
    run: RunName,
    start_workers: Annotated[
        bool,
        typer.Option(
            "--start-workers", help="Also start the workers that it lacks, wait, and write the run folder."
        ),
    ] = False,
    config: ConfigFile = None,
    out: Out = None,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Continue a paused run, or one that has lost its workers.

    It takes any new rates or caps that you give. The other options are for --start-workers, and those of
    a config file change nothing of the run.
    """
    from common.queues import control
    from common.store.locks import run_lock
    from gradeq.config import load_config
    from gradeq.connect import connect
    from gradeq.console.status import warn_of_blockers
    from producer.planning.merge import update

    changes = load_config(None, {name: flags.pop(name) for name in options.LIMITS}).run
    if start_workers:
        from gradeq.runner.resume import resume_with_workers

        return await resume_with_workers(run, changes, load_config(config, flags).worker, out, redis)
    if stray := [name for name, given in (flags | {"config": config, "out": out}).items() if given]:
        raise InputError(f"--{stray[0].replace('_', '-')} is for --start-workers. Give that too.")
    async with connect(redis) as store, run_lock(store, run):
        await control.resume(store, update(await store.run(run), changes, "resume"))
        print(f"Resumed {run}.")
        await warn_of_blockers(store, run)
    return 0


@command()
async def cancel(run: RunName, redis: Redis = None) -> None:
    """End a run's unfinished episodes.

    They keep their steps so far, and `retry --cancelled` undoes it.
    """
    from common.queues import control
    from common.wording import counted
    from gradeq.connect import connect

    async with connect(redis) as store:
        await store.run(run)
        print(f"Cancelled {counted(await control.cancel(store, run), 'episode')} of {run}.")


@command()
async def retry(
    run: RunName,
    cancelled: Annotated[bool, typer.Option("--cancelled", help="The cancelled episodes too.")] = False,
    redis: Redis = None,
) -> None:
    """Queue `error` and `ungraded` episodes again.

    Each goes on from where it stopped.
    """
    from common.queues import control
    from common.wording import counted
    from gradeq.connect import connect
    from gradeq.console.status import warn_of_blockers

    async with connect(redis) as store:
        await store.run(run)
        queued = await control.retry(store, run, cancelled=cancelled)
        print(f"Queued {counted(queued, 'episode')} of {run} again.")
        await warn_of_blockers(store, run)


@command()
async def delete(
    run: RunName,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even if it is running.")] = False,
    redis: Redis = None,
) -> None:
    """Remove a run from the store.

    Its labels go too, and the files that no other run uses. Its folder stays.
    """
    from common.queues import deletion
    from common.queues.status import cluster_status
    from common.store.locks import run_lock
    from gradeq.connect import connect, file_cache
    from gradeq.console.terminal import warn

    async with connect(redis) as store:
        found = (await cluster_status(store, run)).runs[0]
        if found.state == "running" and not yes:
            raise InputError(f"Run {run} is still running. Cancel it first, or pass --yes.")
        if sys.stdin.isatty() and not yes:
            typer.confirm(
                f"Delete {run} and its {found.total:,} episodes from the store?", abort=True, err=True
            )
        async with run_lock(store, run):
            problem = await deletion.delete(store, run)
        if problem:
            warn(f"{problem} A worker will remove the run's files from there when it can.")
        await file_cache(store).prune()
    print(f"Deleted {run}.")


@command()
async def move(run: RunName, redis: Redis = None) -> None:
    """Move a run's files out of Redis.

    Its data files, transcripts and figures go to GRADEQ_STORAGE_URL.
    """
    from common.store.cleanup import move_out
    from gradeq.connect import connect

    async with connect(redis) as store:
        print(f"The files of {run} are in {await move_out(store, run)}.")
