"""The page of `gradeq history`."""

from collections.abc import Sequence
from pathlib import Path

from common.atomic import write_whole
from common.errors import os_errors
from gradeq.analysis.data import Json
from gradeq.report.formats import shortened
from gradeq.report.page import render_page


def write_history(series: Sequence[Json], out: Path) -> Path:
    """`out` is the page, or the folder for it."""
    file = out if out.suffix.lower() in (".html", ".htm") else out / "history.html"
    entries = [entry for each in series for entry in each["entries"]]
    short = shortened(each["run"] for each in entries) | shortened(each["variant"] for each in entries)
    page, _ = render_page("history.html", "gradeq history --json", lambda *_: None, short, history=series)
    with os_errors(f"Cannot write {file}", "Choose another --out."):
        write_whole(file, [page.encode()])
    return file
