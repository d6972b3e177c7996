"""results.csv: one line an episode."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import TypeVar

from common.batches import split
from common.records.episodes import Episode, GradingRules
from common.records.labels import SOURCES, Audit, Consensus, Label, consensus_by_episode
from common.records.tasks import CATEGORY
from gradeq.analysis.calibration import at_present_tolerance
from gradeq.analysis.columns import Columns, require_columns
from gradeq.analysis.data import RunData
from gradeq.analysis.rows import Row, TaskRow, episode_row, task_row
from gradeq.folders.run_folder import RunFolder
from gradeq.folders.spreadsheet import Sheet
from grading.graders import GRADERS

COLUMNS = (
    *("id", "task_id", "group", "variant", "repeat", "seed", "status", "outcome", "stop_reason"),
    *("truth", "answer", "correct", "decided_by", "diagnosis", "needs_review", "unprinted"),
    *(f"{grader.name}_{field}" for grader in GRADERS for field in ("answer", "match")),
    *(f"label_{by}" for by in SOURCES),
    *("steps", "time", "tokens", "cost", "error", "no_code", "rule", "score", CATEGORY),
    *(f"label_{by}_flags" for by in SOURCES),
)
_FIELDS = ("match", "score", "reason")
"""Of each grade that a run has besides the built-in ones."""


def _flags(labels: Consensus) -> str:
    flags = {"disputed": labels.disputed, "settled": labels.settled, "not_blind": not labels.blind}
    return " ".join(name for name, holds in flags.items() if holds)


def _agreed(history: Sequence[Label] | None, task: TaskRow) -> list[Consensus | None]:
    """On one episode, by source, as the calibration counts them."""
    if not history:
        return [None] * len(SOURCES)
    labels, _ = at_present_tolerance(history, lambda _: task)
    return [consensus_by_episode(labels, by).get(history[0].episode_id) for by in SOURCES]


class Results(Sheet):
    def __init__(self, labels: Sequence[Label], rules: GradingRules, tasks: Collection[TaskRow]) -> None:
        self._further = [name for name, _ in rules.graders]
        self._further += ["rubric"] * bool(rules.rubric or any(task.rubric for task in tasks))
        self._further += ["official"] * any(task.benchmark for task in tasks)
        super().__init__((*COLUMNS, *(f"{name}_{field}" for name in self._further for field in _FIELDS)))
        self._labels = split(labels, lambda label: label.episode_id)

    def add_episode(self, episode: Episode, row: Row, task: TaskRow) -> None:
        grades = (episode.grades.get(grader.name) for grader in GRADERS)
        verdicts = ((each.answer, each.match) if each else (None, None) for each in grades)
        agreed = _agreed(self._labels.get(row.id), task)
        self.add(
            (
                *(row.id, row.task_id, row.group, row.variant, row.repeat, episode.seed),
                *(row.status, row.outcome, row.stop_reason, task.truth, row.answer, row.correct),
                *(episode.decided_by, " ".join(row.diagnosis), row.needs_review, row.unprinted),
                *chain.from_iterable(verdicts),
                *(each.label.correct if each and each.label else None for each in agreed),
                *(len(episode.steps), round(row.time, 3), row.tokens, row.cost, row.error, row.no_code),
                *(episode.rule or task.rule_in_words, row.score, task.covariates.get(CATEGORY)),
                *(_flags(each) if each else "" for each in agreed),
                *(
                    getattr(episode.grades.get(name), field, None)
                    for name in self._further
                    for field in _FIELDS
                ),
            )
        )


R = TypeVar("R", bound=Results)


def read_folder(
    folder: RunFolder,
    sheet: type[R],
    labels: Sequence[Label] = (),
    audits: Sequence[Audit] = (),
    by: Sequence[str] = (),
) -> tuple[RunData, R]:
    """The data and the results, from one pass over the episodes. Labels and audits default to its own."""
    rules, labels = folder.run.rules, labels or list(folder.labels())
    tasks = {task.id: task_row(task, rules) for task in folder.tasks()}
    require_columns([columns := Columns(by, folder.tasks())])
    results, rows = sheet(labels, rules, tasks.values()), []
    for episode in folder.checked_episodes(tasks):
        task = tasks[episode.task_id]
        rows.append(row := episode_row(episode, task, rules.protocol))
        results.add_episode(episode, row, task)
    return RunData(folder.run, tasks, rows, labels, audits or list(folder.audits()), columns), results
