"""Where an episode's page leads: to the task's other episodes, and on through the list."""

from typing import NamedTuple

from common.batches import split
from common.records.episodes import Episode
from gradeq.analysis.rows import Row
from gradeq.dashboard.listing import PER_PAGE, Filter, Selection, select
from gradeq.dashboard.run_index import RunIndex
from gradeq.dashboard.search import Search

_MOST_REPEATS = 200
"""Of all variants together."""


class Neighbours(NamedTuple):
    repeats: dict[str, list[Row]]
    """By variant. Where there are too many, those nearest the episode's own."""
    of_task: int
    listed: int
    page: int
    """The list's page that holds the episode, or would."""
    search: Search | None
    next: Row | None
    next_wrong: Row | None


async def neighbours(index: RunIndex, wanted: Filter, episode: Episode) -> Neighbours:
    _, of_task = Selection(index, Filter(task=episode.task_id)).rows(slice(None))
    listed = await select(index, wanted)
    wrong = Selection(index, wanted.model_copy(update={"result": "wrong"}))
    variants = split(of_task, lambda row: row.variant)

    def nearest(rows: list[Row]) -> list[Row]:
        rows = sorted(rows, key=lambda row: abs(row.repeat - episode.repeat))
        return sorted(rows[: max(1, _MOST_REPEATS // len(variants))], key=lambda row: row.repeat)

    total, _ = listed.rows(slice(0))
    later, following = listed.rows(slice(1), after=episode.id)
    _, following_wrong = wrong.rows(slice(1), after=episode.id)
    return Neighbours(
        repeats={name: nearest(rows) for name, rows in variants.items()},
        of_task=len(of_task),
        listed=total,
        page=max(total - later - 1, 0) // PER_PAGE + 1,
        search=listed.search,
        next=next(iter(following), None),
        next_wrong=None if wanted.result == "correct" else next(iter(following_wrong), None),
    )
