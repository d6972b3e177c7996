"""What is derived from a run: results.csv, summary.json, report.html, report_tasks/, tables/ and plots/."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import orjson

from common.atomic import write_whole
from common.errors import GradeqError
from common.records.labels import Audit, Label
from gradeq.analysis.data import Json
from gradeq.analysis.sections import summarise
from gradeq.folders.run_folder import RunFolder
from gradeq.report.page import render
from gradeq.report.results import Results, read_folder
from gradeq.report.transcripts import FOLDER, Transcripts


def write_report(
    folder: RunFolder,
    out: Path | None = None,
    labels: Sequence[Label] = (),
    audits: Sequence[Audit] = (),
    by: Sequence[str] = (),
) -> Json:
    """Write them into the folder or `out`, and return the summary. Labels and audits default to its own."""
    data, results = read_folder(folder, Results, labels, audits, by)
    summary, transcripts = summarise(data), Transcripts(data)
    files = {
        "results.csv": results.content(),
        "summary.json": orjson.dumps(summary, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE),
        **{name: content.encode() for name, content in render(summary, transcripts.link).items()},
    }
    files |= {name: content.encode() for name, content in transcripts.pages(folder)}
    try:
        for name, content in files.items():
            write_whole((out or folder.path) / name, [content])
        if out is None:
            _remove_stale(folder.path, files)
    except OSError as error:
        raise GradeqError(f"Cannot write {error.filename or 'the report'}: {error.strerror}.") from None
    return summary


def _remove_stale(folder: Path, files: Mapping[str, bytes]) -> None:
    """A table or plot of an earlier report would look as current as the others."""
    for pattern in ("tables/*.md", "tables/*.tex", "plots/*.svg", f"{FOLDER}/*.html"):
        for file in folder.glob(pattern):
            if file.relative_to(folder).as_posix() not in files:
                file.unlink()
