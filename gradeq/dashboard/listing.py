"""Which of a run's episodes an address asks for. The list, the grid and the Episode page share it."""

from typing import Literal
from urllib.parse import urlencode

from common.records.episodes import Outcome, Status
from gradeq.analysis.filters import FILTERS
from gradeq.analysis.rows import Row
from gradeq.dashboard.replies import Input
from gradeq.dashboard.run_index import RunIndex


class Filter(Input):
    """A page's own query extends this."""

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


async def matching(index: RunIndex, wanted: Filter, after: str | None = None) -> list[Row]:
    """In the list's order. With `after`, only those that follow that episode, which need not match."""
    task = None if wanted.task is None else index.task_places.get(wanted.task, -1)
    tags = wanted.model_dump(include=set(FILTERS), exclude_none=True)
    rows = index.episodes.rows
    return [rows[place] for place in index.episodes.select(tags, task, after=after).tolist()]
