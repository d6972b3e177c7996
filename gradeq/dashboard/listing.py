"""Which of a run's episodes an address asks for. The list, the grid and the Episode page share it."""

from collections.abc import Iterable
from typing import Literal
from urllib.parse import urlencode

import numpy as np
from pydantic import Field

from common.records.episodes import Outcome, Status
from gradeq.analysis.filters import FILTERS
from gradeq.analysis.rows import Row
from gradeq.analysis.stats.intervals import Ints
from gradeq.dashboard.replies import Input
from gradeq.dashboard.run_index import RunIndex
from gradeq.dashboard.search import Search

PER_PAGE = 50


class Filter(Input):
    """A page's own query extends this."""

    q: str | None = Field(default=None, max_length=500)
    """The text to search for."""
    regex: bool = False
    task: str | None = None
    variant: str | None = None
    status: Status | None = None
    result: Literal["correct", "wrong"] | None = None
    outcome: Outcome | None = None
    diagnosis: str | None = None
    disagreement: str | None = None
    flag: Literal["needs_review", "unprinted", "no_code"] | None = None

    @property
    def query(self) -> str:
        """What a link ends with to keep the filter, such as `?result=wrong`. Empty if nothing is set."""
        chosen = self.model_dump(include=set(Filter.model_fields), exclude_defaults=True)
        return f"?{urlencode(chosen)}" if chosen else ""


class Paging(Input):
    page: int = Field(default=1, ge=1, le=10**9)

    def part(self, size: int) -> slice:
        return slice((self.page - 1) * size, self.page * size)


class Selection:
    """The episodes of a run that pass a filter. A search counts with what it has found so far."""

    def __init__(self, index: RunIndex, wanted: Filter) -> None:
        self._index, self._tags = index, wanted.model_dump(include=set(FILTERS), exclude_none=True)
        self._task = None if wanted.task is None else index.task_places.get(wanted.task, -1)
        self.search = Search.of(index, wanted.q, regex=wanted.regex) if wanted.q else None

    @property
    def _hits(self) -> Iterable[str] | None:
        return (self.search.value or ()) if self.search else None

    def rows(self, part: slice, after: str | None = None) -> tuple[int, list[Row]]:
        """How many there are, and a part of them in the list's order.

        With `after`, only those count that follow that episode, which need not pass the filter itself.
        """
        places = self._index.episodes.select(self._tags, self._task, self._hits, after)
        return len(places), self._rows(places[part])

    def rows_of_tasks(self, part: slice) -> tuple[int, list[Row]]:
        """How many tasks have one, and those of a part of the tasks."""
        places = self._index.episodes.select(self._tags, self._task, self._hits)
        tasks = self._index.episodes.tasks_of(places)
        distinct = np.unique(tasks)
        return len(distinct), self._rows(places[np.isin(tasks, distinct[part])])

    def _rows(self, places: Ints) -> list[Row]:
        return [self._index.episodes.rows[place] for place in places.tolist()]

    def counts(self) -> dict[str, dict[str, int]]:
        return self._index.episodes.counts(self._tags, self._task, self._hits)


async def select(index: RunIndex, wanted: Filter) -> Selection:
    selection = Selection(index, wanted)
    if selection.search:
        await selection.search.ask()
    return selection
