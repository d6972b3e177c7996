"""Commands that draw an audit and move labels through a spreadsheet."""

import sys
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import typer

from gradeq.cli.options import Redis, RunOrFolder, command
from gradeq.cli.repeats import RepeatCheckingCommand

labels = typer.Typer(help="Label episodes in a spreadsheet that shows no grades.", no_args_is_help=True)


@command()
async def audit(
    run: RunOrFolder,
    size: Annotated[int, typer.Option(metavar="N", min=1, help="How many episodes to draw.")] = 100,
    seed: Annotated[
        int | None,
        typer.Option(metavar="S", min=0, max=2**63 - 1, help="Default: the last audit's, else the run's."),
    ] = None,
    redis: Redis = None,
) -> None:
    """Draw a sample to label.

    It is a stratified random sample, and a larger one contains the last. In a terminal, the command asks
    before a smaller one or another seed replaces it. It prints the audit's id.
    """
    import shlex

    from gradeq.console.terminal import say
    from gradeq.folders.finder import Finder
    from gradeq.review.audit import drawn_in_words
    from gradeq.review.commands import add_audit

    async with Finder(redis) as finder:
        drawn = await add_audit(await finder.find_copies(run), size, seed, _confirm_replacing)
    say(drawn_in_words(drawn))
    say(f"Next: gradeq labels export {shlex.quote(run)} --out sheet.csv")
    print(drawn.id)


@labels.command("export", cls=RepeatCheckingCommand)
@command()
async def export_sheet(
    run: RunOrFolder,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Default: standard output.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every scored episode, not only the audit's.")
    ] = False,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Only those with no label yet.")] = False,
    masked: Annotated[bool, typer.Option("--hide-variants", help="Name episodes by a code.")] = False,
    redis: Redis = None,
) -> None:
    """Write a sheet to label.

    It has the latest audit's episodes, or all if there is no audit.
    """
    import shlex

    from gradeq.console.terminal import say
    from gradeq.folders.finder import Finder
    from gradeq.review.commands import make_sheet, write_sheet

    async with Finder(redis) as finder:
        source = await finder.find_copies(run)
        sheet, holds = await make_sheet(source, everything=everything, unlabelled=unlabelled, masked=masked)
    if out:
        write_sheet(out, sheet)
        print(out)
    else:
        sys.stdout.buffer.write(sheet)
    say(
        f"The sheet has {holds}. Write true or false under `label`.\n"
        f"Next: gradeq labels import {shlex.quote(run)} {shlex.quote(str(out or 'FILE'))}"
    )


@labels.command("import", cls=RepeatCheckingCommand)
@command()
async def import_sheet(
    run: RunOrFolder,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, xlsx or JSON with `episode` and `label`.")
    ],
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default for a person: your login name.")
    ] = None,
    by: Annotated[
        Literal["person", "model"] | None,
        typer.Option(help="Who read the episodes. Default: ask in a terminal, else model."),
    ] = None,
    settles: Annotated[bool, typer.Option("--settles", help="These labels decide disagreements.")] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as cp1250. Default: detected.")
    ] = None,
    redis: Redis = None,
) -> None:
    """Add a sheet's labels.

    A blank label is skipped, and `withdraw` takes back the reviewer's label and settlement, or with
    --settles only the settlement. False in a `blind` column marks a label that was given after seeing the
    grades.
    """
    import shlex

    from common.wording import counted
    from gradeq.console.terminal import out, plain, say
    from gradeq.folders.finder import Finder
    from gradeq.report.files import write_report
    from gradeq.review.commands import add_labels
    from gradeq.review.label_sheet import Defaults

    defaults = Defaults(reviewer, cache(lambda: by or _who_labelled()), settles)
    async with Finder(redis) as finder:
        source = await finder.find_copies(run)
        found, new = await add_labels(source, file, defaults, encoding)
    who = ", ".join(sorted({f"{label.reviewer} ({label.by})" for label in found}))
    out.print(plain(f"Read {counted(len(found), 'label')} by {who}: {len(new):,} new or changed."))
    if source.folder:
        write_report(source.folder)
        say(f"Updated {source.folder.path / 'report.html'}.")
    else:
        say(f"Next: gradeq report {shlex.quote(run)}")


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _confirm_replacing(warning: str) -> None:
    from common.errors import GradeqError
    from gradeq.console.terminal import warn

    warn(warning)
    if _can_ask() and not typer.confirm("Replace the sample?", err=True):
        raise GradeqError("The sample stays as it was.")


def _who_labelled() -> Literal["person", "model"]:
    """A label is a person's only on the user's word."""
    from gradeq.console.terminal import warn

    if not _can_ask():
        warn("These labels count as model-labelled. If a person gave them, pass --by person.")
        return "model"
    return "person" if typer.confirm("Did a person give these labels?", default=None, err=True) else "model"
