"""The values that tasks have in columns of their task file, for slicing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from common.errors import InputError
from common.records.tasks import Task
from gradeq.analysis.covariates import covariates
from producer.problems import listed
from producer.tables.cells import as_text
from producer.tasks.formats import TASK_FORMATS
from producer.tasks.formats.base import columns_of

Values = dict[str, tuple[str, ...]]
"""By the task's id. A cell that holds a list has several, and an empty one is left out."""


class Columns:
    """Collects the wanted columns from tasks as they are read."""

    def __init__(self, wanted: Sequence[str] = (), tasks: Iterable[Task] = ()) -> None:
        self.values: dict[str, Values] = {column: {} for column in wanted}
        self.names: dict[str, None] = {}
        """Every column that some task has filled in."""
        for task in tasks if wanted else ():
            self.add(task)

    def add(self, task: Task) -> None:
        if not self.values:
            return
        cells = _cells(task)
        self.names |= dict.fromkeys(name for name, cell in cells.items() if _items(cell))
        for column, values in self.values.items():
            if items := _items(_cell(cells, column)):
                values[task.id] = items


def require_columns(runs: Sequence[Columns]) -> None:
    """A column that was added to the task file between two runs need only be in one."""
    for column in runs[0].values:
        if not any(each.values[column] for each in runs):
            names = listed(dict.fromkeys(name for each in runs for name in each.names), 40)
            raise InputError(
                f"--by: no task has a value in the column {column!r}. The columns are {names}. "
                "`gradeq regrade RUN --tasks FILE` adds new ones to a run."
            )


def useful_columns(tasks: Sequence[Task]) -> list[str]:
    """Those that part the tasks into several slices, not all of one task. The file's own come first."""
    values: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for task in tasks:
        for name, cell in _cells(task).items():
            values[name].append(_items(cell))
    kinds = {name: len({*own} | ({()} if len(own) < len(tasks) else set())) for name, own in values.items()}
    own_names = {name for task in tasks for name in task.metadata}
    useful = (name for name, count in kinds.items() if 1 < count < len(tasks))
    return sorted(useful, key=lambda name: (name not in own_names, kinds[name]))


def by_value(values: Iterable[tuple[str, ...]]) -> list[tuple[str | None, list[int]]]:
    """The places that have each value, with 2 before 10. Those that have none come last, under None."""
    places: dict[str | None, list[int]] = defaultdict(list)
    for place, own in enumerate(values):
        for value in own or (None,):
            places[value].append(place)
    return sorted(places.items(), key=lambda each: _order(each[0]))


def _order(value: str | None) -> tuple[int, float, str]:
    if value is None:
        return 2, 0, ""
    if re.fullmatch(r"-?\d+(\.\d+)?", value):
        return 0, float(value), value
    return 1, 0, re.sub(r"\d+", lambda digits: digits[0].zfill(12), value.casefold())


def _cells(task: Task) -> dict[str, object]:
    standard = {
        **task.model_dump(include={"id", "question", "context", "type", "choices", "group", "rtol", "atol"}),
        **task.model_dump(include={"accept", "rubric", "outputs"}),
        "answer": task.truth,
        "files": [file.name for file in task.files],
    }
    return standard | covariates(task) | task.metadata


def _cell(cells: Mapping[str, object], column: str) -> object:
    """By the heading in any spelling, by another name for a standard column, or by a path with dots."""
    if column in cells:
        return cells[column]
    folded = {_fold(name): cell for name, cell in cells.items()}
    for name in (_fold(column), _standard_names().get(_fold(column))):
        if name in folded:
            return folded[name]
    first, dot, rest = column.partition(".")
    nested = cells if _fold(first) == "metadata" else folded.get(_fold(first))
    return _cell(nested, rest) if dot and isinstance(nested, Mapping) else None


def _items(cell: object) -> tuple[str, ...]:
    items = cell if isinstance(cell, list | tuple) else [cell]
    return tuple(
        dict.fromkeys(text for item in items if item is not None and (text := as_text(item).strip()))
    )


@cache
def _fold(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.casefold())


@cache
def _standard_names() -> dict[str, str]:
    return {
        _fold(other): _fold(name) for name, others in columns_of(TASK_FORMATS).items() for other in others
    }
