"""`gradeq worker`."""

import sys
from typing import Annotated, Any, Literal

import typer

from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Redis, command


@command(options.WORKER, options.ENDPOINT)
async def worker(
    pool: Annotated[Literal["agent", "grading", "verifier"], typer.Argument(help="The queue to work on.")],
    config: ConfigFile = None,
    redis: Redis = None,
    for_run: Annotated[str | None, typer.Option(hidden=True)] = None,
    **flags: Any,
) -> None:
    """Work on one pool's queue until stopped. SIGTERM drains first; Ctrl-C hands everything back."""
    from common.settings import WorkerSettings
    from gradeq.config import load_config
    from gradeq.serve import serve

    # A command hands its settings to the workers that it starts on their stdin, out of sight of `ps`.
    settings = (
        WorkerSettings.model_validate_json(sys.stdin.readline())
        if for_run
        else load_config(config, flags).worker
    )
    await serve(pool, settings, redis, for_run)
