"""Commands that move things between the store and folders."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from common.errors import InputError, os_errors
from gradeq.cli.options import Out, Redis, RunOrFolder, command


@command()
async def export(
    run: RunOrFolder,
    out: Out = None,
    as_: Annotated[
        Literal["run", "submission", "sft", "prm"],
        typer.Option(
            "--as",
            metavar="KIND",
            help="The folder (run), one answer a task for a leaderboard (submission), or training data: "
            "correct trajectories (sft) or the verifier's dialogues (prm).",
        ),
    ] = "run",
    pick: Annotated[
        Literal["first", "majority", "weighted", "best"],
        typer.Option(
            metavar="HOW",
            help="Which repeat's answer a submission takes: first, majority, weighted or best. "
            "The last two need verdicts.",
        ),
    ] = "majority",
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out hosts, paths and reviewers' names.")
    ] = False,
    # For the dashboard, whose downloads must rest on the same labels as its pages.
    store_only: Annotated[
        bool, typer.Option("--store-only", help="Leave out labels that only runs/RUN has.")
    ] = False,
    redis: Redis = None,
) -> None:
    """Write a run folder, submission or training data.

    It takes the run as it stands now. A DIR needs --anonymous or --as.
    """
    if as_ == "sft" or as_ == "prm":
        from gradeq.exports.training import export_training

        if anonymous:
            raise InputError(f"--anonymous is for run folders. Write one, and export that folder --as {as_}.")
        print(await export_training(run, as_, out, redis))
    elif as_ == "submission":
        from gradeq.exports.submission import export_submission

        print(*await export_submission(run, pick, out, redis), sep="\n")
    else:
        from gradeq.exports.commands import export_folder

        print(await export_folder(run, out, redis, anonymous=anonymous, store_only=store_only))


@command()
async def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    data: Annotated[
        Path | None, typer.Option(metavar="DIR|ZIP", help="The data files, to run more code.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="RUN", help="Default: the name that it had.")] = None,
    redis: Redis = None,
) -> None:
    """Put a run folder into the store.

    It prints the run's name.
    """
    from common.wording import counted
    from gradeq.connect import connect
    from gradeq.console.terminal import say
    from gradeq.folders.restore import import_run
    from gradeq.folders.run_folder import RunFolder

    source = RunFolder(folder)
    async with connect(redis) as store:
        name, added = await import_run(store, source, name, data)
    attached = " The data files are attached." if data else ""
    say(f"Imported {counted(added, 'episode')}.{attached}")
    print(name)


def prompts(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the built-in prompts.

    Edit them, and pass the folder to `--prompts`.
    """
    from common.prompts import load_prompts

    files = {folder / f"{name}.md": text for name, text in load_prompts().items()}
    if taken := [file for file in files if file.exists()]:
        raise InputError(f"{taken[0]} exists. Choose an empty folder.")
    with os_errors(f"Cannot write to {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            file.write_text(text, "utf-8")
    print(folder)
