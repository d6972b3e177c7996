"""The command that has a model explain a run's misses."""

from typing import Annotated, Any

import typer

from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Out, Redis, RunName, command


@command(options.ENDPOINT, options.LIMITS, options.WORKER)
async def explain(
    run: RunName,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="Reads each miss with its truth. Default: the one given last time."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print a rough cost, and stop.")] = False,
    config: ConfigFile = None,
    out: Out = None,
    redis: Redis = None,
    **flags: Any,
) -> int:
    """Have a model explain each miss.

    The model tries to prove its explanation by code. No grade changes.
    """
    from common.errors import InputError
    from gradeq.config import load_config
    from gradeq.runner import explain as runner

    if model and len(model) > 1:
        raise InputError("An episode has one explanation, so give --model once.")
    alias, given = model[0] if model else None, load_config(config, flags)
    if dry_run:
        return await runner.print_cost(run, alias, given, redis)
    return await runner.explain(run, alias, given, out, redis)
