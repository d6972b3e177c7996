"""Commands that say how good a run's variants are, and whether one is better."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from common.errors import InputError
from gradeq.cli.options import Json, Out, Redis, RunOrFolder, command

_STATUSES = {"regression": 3, "inconclusive": 1, "pass": 0}
"""Worst first."""
_CHANGES_SHOWN = 10
_LATEST_SHOWN = 6

By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Slice by this column of the task file. Repeatable."),
]


@command()
async def report(
    run: RunOrFolder, by: By = None, out: Out = None, json: Json = False, redis: Redis = None
) -> None:
    """Write the report again.

    That is report.html, summary.json, results.csv, and the tables and plots as files.
    """
    from gradeq.console.terminal import warn
    from gradeq.exports.commands import report_run
    from gradeq.review.caveats import stale_warning
    from gradeq.runner.summary import print_official, print_rows, print_warnings

    folder, summary = await report_run(run, out, redis, by or ())
    if json:
        _print_json(summary)
        return
    columns = {
        "variant": "{name}",
        "accuracy": "{accuracy:pct}",
        "95% interval": "{ci_low:pct} to {ci_high:pct}",
    }
    scores = {"mean score": "{score.mean:pct}", "its interval": "{score.ci_low:pct} to {score.ci_high:pct}"}
    print_rows(
        columns | scores | {"tasks": "{tasks:n}", "scored": "{scored:n}", "no grade": "{missing:n}"},
        summary["variants"],
    )
    print_warnings(summary)
    print_official(summary)
    _print_slices(columns | {"tasks": "{tasks:n}"}, summary["variants"], keys=2)
    for source, calibration in summary["calibration"].items():
        _print_calibration("people" if source == "person" else "models", calibration, columns)
    if summary["stale_labels"]:
        warn(stale_warning(summary["stale_labels"]))
    print(f"\n{folder / 'report.html'}")


@command()
async def compare(
    sides: Annotated[
        list[str],
        typer.Argument(
            metavar="A B...",
            help="Each is RUN, DIR, RUN:VARIANT or DIR:VARIANT. A is the baseline.",
            show_default=False,
        ),
    ],
    run: Annotated[
        str | None, typer.Option(metavar="RUN|DIR", help="A and B are variants of this run.")
    ] = None,
    fail_if_worse: Annotated[
        str | None,
        typer.Option(
            metavar="MARGIN",
            help="Exit with 3 if B is worse by more than this (0.02 or 2%) and by more than chance, "
            "and with 1 if that cannot be told.",
        ),
    ] = None,
    fixed_tasks: Annotated[
        bool,
        typer.Option(
            "--fixed-tasks", help="Ask about these very tasks, so that only the repeats are chance."
        ),
    ] = False,
    by: By = None,
    json: Json = False,
    redis: Redis = None,
) -> int:
    """Compare variants or runs.

    Only the tasks that they share count.
    """
    from gradeq.analysis import comparison
    from gradeq.analysis.gate import gate
    from gradeq.analysis.sides import find_pairs
    from gradeq.console.terminal import warn
    from gradeq.folders.finder import Finder

    margin = None if fail_if_worse is None else _margin(fail_if_worse)
    async with Finder(redis) as finder:
        found = comparison.compare(await find_pairs(finder, sides, run, by or ()), fixed_tasks=fixed_tasks)
    for caveat in dict.fromkeys(caveat for each in found for caveat in comparison.caveats(each)):
        warn(caveat)
    if not any(each["tasks"] or each["missing_a"] or each["missing_b"] for each in found):
        raise InputError(
            "They have no scored task in common. Tasks pair by their question, context and data."
        )
    for each in found:
        each["gate"] = None if margin is None else gate(each, margin)._asdict()
    results = {each["gate"]["result"] for each in found if each["gate"]}
    worst = next((result for result in _STATUSES if result in results), None)
    if json:
        _print_json({"gate": worst, "margin": margin, "comparisons": found})
    else:
        _print_comparisons(found)
    return _STATUSES[worst] if worst else int(not all(each["tasks"] for each in found))


@command()
async def history(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|DIR...]", help="Default: all in the store and in runs/.", show_default=False
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE.html|DIR", help="Where the page goes.")] = Path("runs"),
    json: Json = False,
    redis: Redis = None,
) -> None:
    """Show accuracy and cost over runs.

    Runs of the same tasks form a series, with the tasks that changed. It writes a page too, by default
    runs/history.html.
    """
    from gradeq.analysis import history as analysis
    from gradeq.analysis.data import load, with_all_spending
    from gradeq.console.terminal import say
    from gradeq.folders.finder import Finder
    from gradeq.report.history import write_history

    async with Finder(redis) as finder:
        readers = await finder.find_all(runs or ())
        found = analysis.history([await with_all_spending(await load(each), each) for each in readers])
    page = write_history(found, out)
    if json:
        _print_json({"series": found})
        say(f"Wrote {page}.")
        return
    for series in found:
        _print_series(series["entries"])
        print()
    print(page)


def _print_series(entries: list[dict[str, Any]]) -> None:
    from gradeq.console.terminal import warn
    from gradeq.runner.summary import print_rows

    columns = {
        "run": "{run}",
        "variant": "{variant}",
        "date": "{created:day}",
        "tasks": "{tasks:n}",
        "accuracy": "{accuracy:pct}",
        "95% interval": "{ci_low:pct} to {ci_high:pct}",
        "tokens": "{tokens:n}",
        "cost": "{cost:usd}",
        "change": "{change.difference:signed}",
        "p": "{change.p:p}",
        "it is": "{change.verdict}",
    }
    if entries:
        print_rows(columns, entries, keys=2)
    for warning in dict.fromkeys(warning for each in entries for warning in each["warnings"]):
        warn(warning)
    changes = [each["change"] for each in entries if each["change"] and each["change"]["changed"]]
    for change in changes[-_LATEST_SHOWN:]:
        _print_changes(change)


def _margin(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (margin := float(text[:-1]) / 100 if text.endswith("%") else float(text)) < 1:
            return margin
    raise InputError(f"--fail-if-worse cannot be {text!r}. For two points of accuracy, write 0.02 or 2%.")


def _print_comparisons(found: list[dict[str, Any]]) -> None:
    from gradeq.report.formats import fill
    from gradeq.runner.summary import print_rows

    columns = {
        "A": "{a}",
        "B": "{b}",
        "tasks": "{tasks:n}",
        "accuracy": "{accuracy_a:pct} to {accuracy_b:pct}",
        "points": "{difference:signed}",
        "95% interval": "{ci_low:signed} to {ci_high:signed}",
        "p": "{p:p}",
        "p (Holm)": "{p_holm:p}" if len(found) > 1 else "{none}",
        "B is": "{verdict}",
    }
    if found[0]["fixed_tasks"]:
        print("On these very tasks, with only the repeats as chance:")
    print_rows(columns, found, keys=2)
    if partial := [each | each["score"] for each in found if each["score"]]:
        print()
        renamed = {
            "mean score" if heading == "accuracy" else heading: cell for heading, cell in columns.items()
        }
        print_rows(renamed | {"mean score": "{mean_a:pct} to {mean_b:pct}"}, partial, keys=2)
    _print_slices(columns | {"p (Holm)": "{p_holm:p}"}, found, keys=3)
    for each in found:
        _print_changes(each)
    for each in found:
        if each["gate"]:
            print(fill("\nGate for {b}: {gate.result} ({gate.reason}).", each))


def _print_changes(comparison: dict[str, Any]) -> None:
    from gradeq.report.formats import fill
    from gradeq.runner.summary import print_rows

    if comparison["changed"]:
        print(
            fill("\nFrom {a} to {b}, tasks up: {gained:n}, down: {lost:n}. The largest changes:", comparison)
        )
        changes = {"task": "{task_id}", "A": "{a:pct0}", "B": "{b:pct0}", "question": "{question:brief}"}
        print_rows(changes, comparison["changed"][:_CHANGES_SHOWN])


def _print_calibration(who: str, calibration: dict[str, Any], columns: dict[str, str]) -> None:
    from gradeq.console.terminal import warn
    from gradeq.review.caveats import caveats
    from gradeq.runner.summary import print_rows

    if corrected := [each for each in calibration["variants"] if each["accuracy"] is not None]:
        print(f"\nCorrected by {who}:")
        ties = {"once ties are settled": "{if_ties_wrong:pct} to {if_ties_right:pct}"}
        print_rows(columns | {"labels": "{used:n}"} | ties, corrected)
    if final := calibration["graders"].get("final"):
        print(f"\nThe grades against labels by {who}:")
        ends = ("", "_ci_low", "_ci_high")
        rates = [(rate, *(final[rate + end] for end in ends)) for rate in ("precision", "recall")]
        print_rows(
            {"rate": "{name}", "value": "{value:pct}", "95% interval": "{low:pct} to {high:pct}"},
            [dict(zip(("name", "value", "low", "high"), each, strict=True)) for each in rates],
        )
    for caveat in caveats(calibration):
        warn(caveat)


def _print_slices(columns: dict[str, str], found: list[dict[str, Any]], keys: int) -> None:
    from gradeq.runner.summary import print_rows

    for column in found[0]["slices"] if found else ():
        rows = [
            each | own | {"value": own["value"] or "(empty)"}
            for each in found
            for own in each["slices"][column]
        ]
        if rows:
            print()
            print_rows({f"by {column}": "{value}"} | columns, rows, keys)


def _print_json(value: object) -> None:
    import orjson

    print(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())
