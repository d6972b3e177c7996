"""Commands for agents that run elsewhere: hand out the tasks, and grade what comes back."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Out, Redis, command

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
    from gradeq.config import load_config
    from gradeq.runner.responses import grade_file

    return await grade_file(file, load_config(config, flags | {"tasks": tasks, "name": name}), out, redis)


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
