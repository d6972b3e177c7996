"""Print the figures of a run's summary in a terminal."""

from collections.abc import Mapping
from typing import Any

from common.records.episodes import Usage, total_usage
from common.wording import dollars
from gradeq.console.terminal import out, print_table, warn
from gradeq.report.formats import fill, percent
from gradeq.report.tables import make_table

_OUTCOMES = {
    "clean": ">clean",
    "error_recovered": ">repaired",
    "nudge_recovered": ">nudged",
    "failed": ">failed",
}


def print_summary(summary: Mapping[str, Any]) -> None:
    def row(variant: Mapping[str, Any]) -> list[object]:
        accuracy, low, high = variant["accuracy"], variant["ci_low"], variant["ci_high"]
        return [
            variant["name"],
            f"{variant['statuses'].get('graded', 0)}/{variant['episodes']}",
            "-" if accuracy is None else percent(accuracy),
            "-" if low is None else f"{percent(low, 0)} to {percent(high, 0)}",
            *(variant["outcomes"].get(outcome, 0) for outcome in _OUTCOMES),
            f"{variant['tokens']:,}",
            dollars(variant["cost"]),
        ]

    headers = ("variant", ">graded", ">accuracy", ">95% interval", *_OUTCOMES.values(), ">tokens", ">cost")
    print_table(headers, map(row, summary["variants"]))
    if partial := [each for each in summary["variants"] if each["score"]]:
        out.print()
        cells = ("{name}", "{score.mean:pct}", "{score.ci_low:pct0} to {score.ci_high:pct0}")
        print_table(
            ("variant", ">mean score", ">95% interval"),
            ([fill(it, each) for it in cells] for each in partial),
        )
    print_official(summary)
    # No variant's row holds what a watching verifier, or an episode that began again, has cost.
    paid = {role: Usage(**used) for role, used in summary["usage"].items()}
    for_work = summary["tokens"] - paid.get("preflight", Usage()).total
    if paid and for_work != sum(variant["tokens"] for variant in summary["variants"]):
        paid["in all"] = total_usage(paid.values())
        out.print()
        rows = ((role, f"{it.calls:,}", f"{it.total:,}", dollars(it.cost)) for role, it in paid.items())
        print_table(("paid for", ">calls", ">tokens", ">cost"), rows)
    print_warnings(summary)


def print_warnings(summary: Mapping[str, Any]) -> None:
    for warning in filter(None, [summary["selection_warning"], *summary["load_warnings"]]):
        warn(warning)


def print_official(summary: Mapping[str, Any]) -> None:
    known = [each for each in summary["variants"] if each["official"]]
    if rows := [{"name": each["name"], **part} for each in known for part in each["official"]["scores"]]:
        columns = {"variant": "{name}", "benchmark": "{benchmark}", "part": "{part}", "tasks": "{tasks:n}"}
        columns |= {"official": "{score:pct2}", "ours": "{ours:pct2}", "valid execution": "{valid:pct2}"}
        out.print()
        print_rows(columns, rows)


def print_rows(columns: dict[str, str], rows: list[dict[str, Any]], keys: int = 1) -> None:
    """`columns` has the template of each cell by its heading, as the report's tables do."""
    table = make_table("", columns, rows)
    headings = zip(table.headings, table.numeric, strict=True)
    print_table([">" * numeric + heading for heading, numeric in headings], table.rows, keys)
