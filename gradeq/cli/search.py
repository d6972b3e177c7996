"""The command that finds episodes by their text."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from common.errors import InputError
from gradeq.cli import options
from gradeq.cli.options import Redis, RunOrFolder, command

if TYPE_CHECKING:
    from gradeq.analysis.search import Hit

_SHOWN = 3


@command(options.FILTERS)
async def search(
    run: RunOrFolder,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Case is ignored.", show_default=False)],
    regex: Annotated[
        bool,
        typer.Option("--regex", help="TEXT is a Python regular expression, with 3 seconds for each episode."),
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object an episode.")] = False,
    # For the dashboard, which may have been started beside a folder of the run's name.
    store_only: Annotated[
        bool, typer.Option("--store-only", help="RUN is in the store, and is no folder.")
    ] = False,
    redis: Redis = None,
    **flags: Any,
) -> None:
    """Find episodes by their text.

    It reads ids, questions, replies, code, output and errors, and shows each match.
    """
    import orjson

    from common.wording import counted
    from gradeq.analysis import search as analysis
    from gradeq.console.terminal import out, say
    from gradeq.folders.finder import Finder

    filters, episodes, tasks = {name: value for name, value in flags.items() if value is not None}, 0, set()
    bold = out.is_terminal and not out.no_color
    async with Finder(redis) as finder:
        if not (reader := await (finder.in_store(run) if store_only else finder.find(run))):
            raise InputError(f"There is no run named {run!r} in the store.")
        async for hit in analysis.search(reader, text, filters, regex=regex):
            episodes += 1
            tasks.add(hit.task_id)
            if json:
                matches = [each._asdict() for each in hit.matches]
                print(orjson.dumps(hit._asdict() | {"matches": matches}).decode())
            else:
                print(_shown(hit, bold))
    found = f"Found {counted(episodes, 'episode')} of {counted(len(tasks), 'task')}."
    say(f"{found} `gradeq show {run} EPISODE` prints one." if episodes else "No episode matches.")


def _shown(hit: "Hit", bold: bool) -> str:
    """rich would take longer to print many hits than it took to find them."""
    from gradeq.console.terminal import plain

    lines = [f"{plain(hit.id)} ({hit.result})"]
    for each in hit.matches[:_SHOWN]:
        match = plain(each.match).replace("\n", "\\n")
        match = typer.style(match, bold=True, fg="red") if bold else match
        place = each.field if each.step is None else f"step {each.step}, {each.field}"
        lines.append(f"  {place}: {plain(each.before).lstrip()}{match}{plain(each.after)}")
    if len(hit.matches) > _SHOWN:
        lines.append(f"  and {len(hit.matches) - _SHOWN} more")
    return "\n".join(lines)
