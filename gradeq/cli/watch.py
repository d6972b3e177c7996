"""Commands that look at the cluster and at episodes, once or live."""

from typing import Annotated

import typer

from gradeq.cli.options import Json, Redis, RunOrFolder, command


@command()
async def dashboard(
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on. Beyond loopback, set GRADEQ_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 8080,
    redis: Redis = None,
) -> None:
    """Serve the dashboard.

    It shows queues, runs, transcripts and the blind review. The command prints its URL. To see a run
    folder, `gradeq import` it first. In a very large run, accuracy can be a few seconds behind the counts.
    """
    from gradeq.dashboard.server import serve

    await serve(host, port, redis)


@command()
async def tail(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Follow it until it stops. Default: every run.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    redis: Redis = None,
) -> int:
    """Follow the work in a terminal.

    It shows the queues, what holds them back, and each episode as it finishes. With --json, each line's
    `event` is `episode` or `status`, with the fields of /api/events. Given a run, it exits with 0 if the run
    is complete, and with 1 if it is paused, cancelled or has errors.
    """
    import asyncio

    from gradeq.connect import LONG_TIMEOUT, connect, has_store, require_store
    from gradeq.console.tail import tail as follow
    from gradeq.console.terminal import say

    if run:
        require_store(redis, run)
    if not has_store(redis):
        say("There is no store here yet. Waiting for a run to start.")
    while not has_store(redis):
        await asyncio.sleep(0.5)
    async with connect(redis, LONG_TIMEOUT) as store:
        return await follow(store, run, json=json)


@command()
async def status(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Default: every run.")] = None,
    json: Json = False,
    redis: Redis = None,
) -> None:
    """Show runs, workers and limits.

    It says what episodes wait for.
    """
    from gradeq.connect import read_status
    from gradeq.console import status as display

    cluster = await read_status(redis, run)
    if json:
        print(display.status_json(cluster))
    else:
        display.print_status(cluster, run)


@command()
async def show(
    run: RunOrFolder,
    episode: Annotated[
        str, typer.Argument(help="An id (TASK:VARIANT:REPEAT), or a task's id for its first episode.")
    ],
    json: Json = False,
    redis: Redis = None,
) -> None:
    """Print an episode's steps and grades."""
    from gradeq.console.episode import print_episode
    from gradeq.folders.finder import Finder

    async with Finder(redis) as finder:
        task, found = await (await finder.find(run)).episode(episode)
    if json:
        print(found.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_episode(task, found)
