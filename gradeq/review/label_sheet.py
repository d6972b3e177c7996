"""The sheet that a reviewer fills in. It shows no grade, and its order gives none away."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from common.contents import start_of
from common.errors import InputError
from common.records.base import digest
from common.records.episodes import Episode
from common.records.labels import SOURCES, Label, Slot, Source
from common.wording import unstated_choices
from gradeq.analysis.data import RunData
from gradeq.analysis.rows import TaskRow
from gradeq.folders.spreadsheet import unquoted
from gradeq.review.accepted import accepted_range
from grading.match.answers import is_number, truth_number
from grading.text.numbers import parse_number
from producer.problems import Problems, quoted
from producer.tables.rows import Row
from producer.tables.table import Table

HEADER = (
    "episode",
    "question",
    "truth",
    "rtol",
    "snippet",
    "snippet_verdict",
    "transcript",
    "label",
    "answer_read",
    "note",
    "rule",
)
WITHDRAW = "withdraw"
_FILE_BYTES = 2000

# `correct` and `answer` are no aliases: in results.csv they are the grader's, and would audit themselves.
_COLUMNS = {
    "episode": ("episode_id", "id"),
    "label": ("final_label",),
    "snippet_verdict": (),
    "answer_read": (),
    "note": ("notes", "comment"),
    "truth": (),
    "rtol": (),
    "reviewer": (),
    "label_by": ("labelled_by", "labeled_by"),
    "settles": (),
    "blind": (),
}


class Defaults(NamedTuple):
    """For what a sheet's rows leave open."""

    reviewer: str | None
    by: Callable[[], Source]
    """Called only for a row that does not say, since it may ask the user."""
    settles: bool


def mask(episode_id: str) -> str:
    """A name that hides the variant. The letter keeps a spreadsheet from reading it as a number."""
    return f"x{digest(episode_id)[:14]}"


def sheet_row(
    episode: Episode, task: TaskRow, rubric: str, files: Mapping[str, bytes | None], *, masked: bool
) -> tuple[object, ...]:
    """`rubric` is the run's. `files` are the outputs and the gold files, by their titles."""
    question = "\n".join((task.question, *unstated_choices(task.question, task.choices)))
    name = mask(episode.id) if masked else episode.id
    rule = "; also right: ".join((task.rule_in_words, *task.accept))
    if accepted := accepted_range(task):
        rule += f"\nAccepted: {accepted}"
    rule = "\n\n".join(filter(None, [rule, task.rubric or rubric]))
    shown = (
        f"[{title}]\n{start_of(content or b'', _FILE_BYTES) or '(not shown)'}"
        for title, content in files.items()
    )
    said = "\n\n".join((*_said(episode), *shown))
    return name, question, task.truth, task.rtol, episode.snippet, "", said, "", "", "", rule


def _said(episode: Episode) -> Iterator[str]:
    """What the graders may read, with the errors and nudges that make sense of it."""
    for step in episode.path():
        if step.kind == "advice":
            continue
        nudge = step.prompt if step.kind == "nudge" else None
        parts = {"Nudge": nudge, "Agent": step.text, "Output": step.output, "Error": step.error}
        yield from (f"[{title}]\n{text.strip()}" for title, text in parts.items() if text)


def read_labels(file: Path, data: RunData, defaults: Defaults, encoding: str | None) -> list[Label]:
    """All of the sheet's labels or none. They get their time when they enter the history."""
    tasks = {row.id: data.tasks[row.task_id] for row in data.rows}
    names = {mask(episode): episode for episode in tasks} | {episode: episode for episode in tasks}
    labels: dict[Slot, Label] = {}
    problems = Problems()
    for row in Table(file, _COLUMNS, ("episode", "label"), encoding):
        with problems.collecting():
            if label := _label(row, names, tasks, defaults):
                first = labels.setdefault(label.slot, label)
                if first.correct != label.correct:
                    raise row.error(f"an earlier row gives {label.episode_id} another label. Keep one.")
    problems.check()
    if not labels:
        raise InputError(f"{file} holds no labels. Write true or false in its `label` column.")
    return list(labels.values())


def _label(
    row: Row, names: Mapping[str, str], tasks: Mapping[str, TaskRow], defaults: Defaults
) -> Label | None:
    withdrawn = row.text("label").casefold() == WITHDRAW
    correct = None if withdrawn else row.flag("label")
    if correct is None and not withdrawn:
        return None
    name = unquoted(row.key("episode"))
    if name not in names:
        raise row.error(f"the run has no episode {quoted(name)}. Is the sheet from another run?")
    if not withdrawn:
        _check_truth(row, tasks[names[name]])
    by = row.optional("label_by").casefold().replace("human", "person") or defaults.by()
    if by not in SOURCES:
        raise row.error(f"`label_by` should be person or model, not {quoted(by)}.")
    login = os.environ.get("USER") if by == "person" else None
    return Label(
        episode_id=names[name],
        reviewer=row.optional("reviewer") or (defaults.reviewer or "").strip() or login or by,
        by=by,
        correct=correct,
        answer=unquoted(row.number("answer_read")) if row.optional("answer_read") else None,
        rtol=_tolerance(row) if row.optional("rtol") else tasks[names[name]].rtol,
        snippet_verdict=row.flag("snippet_verdict"),
        note=unquoted(row.text("note")),
        settles=bool(row.flag("settles")) or defaults.settles,
        blind=row.flag("blind") is not False,
        time=0,
    )


def _check_truth(row: Row, task: TaskRow) -> None:
    """A sheet that was written before a truth was corrected holds labels on the wrong truth."""
    if all(each.earlier_truth == task.truth for each in task.corrections) or not row.text("truth"):
        return
    shown, truth = unquoted(row.text("truth")), task.truth or ""
    if shown == truth.strip():
        return
    # A spreadsheet may have saved 0.50 as 0.5 or as 0,5.
    numbers = truth_number(unquoted(row.number("truth"))), truth_number(truth)
    if not (numbers[0] and numbers[1] and numbers[0].value == numbers[1].value):
        raise row.error(
            f"`truth` is {quoted(shown)}, but it has been corrected to {quoted(truth)}. "
            "Check the label against that, and then clear the row's `truth`."
        )


def _tolerance(row: Row) -> float:
    """The one that the reviewer was shown, even if the run has been regraded since."""
    text = row.number("rtol")
    number = parse_number(text) if is_number(text) else None
    if number is None or not 0 <= number.value < 1:
        raise row.error(f"`rtol` should be a share such as 0.03, not {quoted(row.text('rtol'))}.")
    return number.value
