"""The Python API.

Each call runs the command line in a process of its own. So the caller's event loop, signal handlers and
modules called `common` or `workers` are left alone. Nothing here may import the rest of gradeq.
"""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from gradeq.api.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from pandas import DataFrame

    Place = str | os.PathLike[str]
    Rows = Place | Iterable[Mapping[str, Any]] | DataFrame

__all__ = ["InputError", "Run", "compare", "grade", "load", "run"]


class Run(os.PathLike[str]):
    """A run folder's results. It stands for its folder wherever a path is wanted."""

    def __init__(self, loaded: Mapping[str, Any]) -> None:
        self._loaded = loaded
        self.name: str = loaded["name"]
        """The run's name."""
        self.folder: Path = Path(loaded["folder"])
        """Its path."""
        self.summary: dict[str, Any] = loaded["summary"]
        """As in `summary.json`."""

    @cached_property
    def episodes(self) -> DataFrame:
        """A data frame with the columns of `results.csv`.

        `correct` and `score` are missing, not false, where there is no grade.
        """
        return _frame(self._loaded["episodes"])

    @cached_property
    def tasks(self) -> DataFrame:
        """A data frame of tasks and their covariates."""
        return _frame(self._loaded["tasks"])

    @cached_property
    def steps(self) -> DataFrame:
        """A data frame of steps.

        `on_path` is false for a branch that search dropped. Transcripts are large, so they are read on first
        use.
        """
        return _frame(_call("steps", [self.folder], {}))

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<gradeq.Run {self.name} in {self.folder}>"


@overload
def run(tasks: Rows | None = None, *, dry_run: Literal[False] = False, **options: Any) -> Run: ...
@overload
def run(tasks: Rows | None = None, *, dry_run: Literal[True], **options: Any) -> None: ...
def run(tasks: Rows | None = None, *, dry_run: bool = False, **options: Any) -> Run | None:
    """Run and grade the tasks, and return a `Run`.

    It does what `gradeq run` does, so the same call again resumes. A dry run returns None.

    `tasks` is a file, a benchmark's name, a list of dicts or a data frame. A named index counts as a column.
    For tasks that are in no file, `data` defaults to the working folder. The keywords are the command's
    options, as in `model=["a", "b"], repeats=3, max_cost=2`. Raises InputError for bad input.

    An interrupt waits for the replies that are paid for, writes the run folder, and then raises
    KeyboardInterrupt. A second one stops at once.
    """
    loaded = _call("run", [], {"tasks": tasks, "dry_run": dry_run, **options})
    return Run(loaded) if loaded else None


def grade(rows: Rows, *, out: Place | None = None, tasks: Rows | None = None, **options: Any) -> Run:
    """Grade responses, and return a `Run`.

    `rows` and `tasks` are files, lists of dicts or data frames. The keywords are the options of
    `gradeq grade`, as in `rtol=0.01, column={"truth": "reference"}`. Raises InputError for bad input.
    """
    return Run(_call("grade", [], {"rows": rows, "out": out, "tasks": tasks, **options}))


def load(folder: Place) -> Run:
    """Read a run folder as a `Run`.

    It changes nothing there. Raises InputError if the folder is none.
    """
    return Run(_call("load", [folder], {}))


def compare(a: Place, b: Place | None = None, *more: Place, **options: Any) -> dict[str, Any]:
    """Return what `gradeq compare --json` prints.

    Each side is a Run, a folder, a run's name, or one of those with `:VARIANT`. `a` is the baseline.
    Raises InputError for bad input.
    """
    return dict(_call("compare", [a, *([] if b is None else [b]), *more], options))


def _call(function: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    from gradeq.api.process import call

    return call(function, arguments, options)


def _frame(table: Mapping[str, Any]) -> DataFrame:
    import pandas as pd

    frame = pd.DataFrame(table["rows"], columns=table["columns"])
    for name in frame.columns[frame.dtypes == "object"]:
        # With gaps, true and false would be plain objects, which cannot pick rows.
        if pd.api.types.infer_dtype(frame[name]) == "boolean":
            frame[name] = frame[name].astype("boolean")
    return frame
