"""What the sections of a report are given: a run, and each variant's part of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from common.batches import split
from common.records.episodes import Episode, total_usage
from common.records.labels import Audit, Label
from common.records.runs import Run, Variant
from gradeq.analysis.columns import Columns, Values
from gradeq.analysis.rows import Row, TaskRow, episode_row, summary_row, task_row
from gradeq.analysis.stats.intervals import Estimate, Floats, Ints, clustered_share
from gradeq.folders.readers import RunReader

Json = dict[str, Any]
LISTED = 1_000
"""The most entries in any list of tasks or groups in summary.json. Its full length stands beside it."""


def numbered(names: Iterable[object]) -> Ints:
    """Equal names get equal numbers. An array of the names would pad each to the longest."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)


def fields(estimate: Estimate | None, name: str = "accuracy") -> Json:
    return dict(zip((name, "se", "ci_low", "ci_high"), estimate or (None,) * 4, strict=True))


class Scores(NamedTuple):
    """One entry a task, for the tasks that have a scored episode."""

    rows: dict[str, list[Row]]
    passes: Ints
    tries: Ints
    groups: Ints

    @property
    def means(self) -> Floats:
        return np.asarray(self.passes / self.tries)

    @property
    def accuracy(self) -> Estimate | None:
        return clustered_share(self.means, self.groups) if self.rows else None


def score(rows: Iterable[Row], passed: Callable[[Row], bool | None] = lambda row: row.correct) -> Scores:
    by_task = split((row for row in rows if passed(row) is not None), lambda row: row.task_id)
    return Scores(
        by_task,
        np.array([sum(filter(None, map(passed, own))) for own in by_task.values()], np.intp),
        np.array([len(own) for own in by_task.values()], np.intp),
        numbered(own[0].group for own in by_task.values()),
    )


def task_means(rows: Iterable[Row], value: Callable[[Row], float | None]) -> dict[str, float]:
    by_task = split(rows, lambda row: row.task_id)
    return {task: fmean(value(row) or 0 for row in own) for task, own in by_task.items()}


def mean_of(rows: Sequence[Row], value: Callable[[Row], float | None]) -> Estimate | None:
    """Of values from 0 to 1, as accuracy is worked out: within each task first, and clustered by group."""
    groups = {row.task_id: row.group for row in rows}
    return clustered_share([*task_means(rows, value).values()], numbered(groups.values())) if rows else None


@dataclass(frozen=True)
class VariantData:
    variant: Variant
    run: Run
    tasks: dict[str, TaskRow]
    """All the run's, in its order."""
    rows: Sequence[Row]
    columns: Mapping[str, Values] = field(default_factory=dict)

    @cached_property
    def scores(self) -> Scores:
        return score(self.rows)

    @cached_property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.correct is not None]

    @cached_property
    def has_partial_scores(self) -> bool:
        """Without them, the mean score is the accuracy."""
        return any(row.score not in (None, row.correct) for row in self.scored)

    @cached_property
    def missing(self) -> list[Row]:
        """The episodes that should have a score and have none."""
        return [row for row in self.rows if row.correct is None and self.tasks[row.task_id].can_be_scored]


@dataclass(frozen=True)
class RunData:
    run: Run
    tasks: dict[str, TaskRow]
    rows: Sequence[Row]
    labels: Sequence[Label] = ()
    audits: Sequence[Audit] = ()
    columns: Columns = field(default_factory=Columns)
    """Those of the task file that the figures are sliced by."""

    @cached_property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.correct is not None]

    @cached_property
    def variants(self) -> list[VariantData]:
        rows = split(self.rows, lambda row: row.variant)
        known = {variant.name: variant for variant in self.run.variants}
        return [
            VariantData(
                known.get(name) or Variant(name=name),
                self.run,
                self.tasks,
                rows.get(name, ()),
                self.columns.values,
            )
            for name in dict.fromkeys([*known, *rows])
        ]


async def load(reader: RunReader, by: Sequence[str] = ()) -> RunData:
    """Without labels and audits. `by` names columns of the task file."""
    rules, tasks, columns = reader.run.rules, {}, Columns(by)
    async for task in reader.tasks():
        tasks[task.id] = task_row(task, rules)
        columns.add(task)
    rows = [
        episode_row(each, tasks[each.task_id], rules.protocol)
        if isinstance(each, Episode)
        else summary_row(each, tasks[each.task_id], rules.protocol)
        async for each in reader.summaries()
    ]
    return RunData(reader.run, tasks, rows, columns=columns)


async def with_all_spending(data: RunData, reader: RunReader) -> RunData:
    """The store has no summary of a failed, cancelled or unfinished episode, though it was paid for."""
    if reader.folder:
        return data
    lacking = [row.id for row in data.rows if row.status not in ("graded", "ungraded")]
    used = {each.id: total_usage(each.usage.values()) async for each in reader.episodes(lacking)}
    rows = [
        row._replace(tokens=used[row.id].total, cost=used[row.id].cost) if row.id in used else row
        for row in data.rows
    ]
    return replace(data, rows=rows)
