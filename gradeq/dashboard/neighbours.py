"""Where an episode's page leads: to the task's other episodes, and on through the list."""

from typing import NamedTuple

from common.batches import split
from common.records.episodes import Episode
from gradeq.analysis.rows import Row
from gradeq.dashboard.listing import Filter, matching
from gradeq.dashboard.run_index import RunIndex

_MOST_REPEATS = 200
"""Of all variants together."""


class Neighbours(NamedTuple):
    repeats: dict[str, list[Row]]
    """By variant. Where there are too many, those nearest the episode's own."""
    of_task: int
    listed: int
    next: Row | None
    next_wrong: Row | None


async def neighbours(index: RunIndex, wanted: Filter, episode: Episode) -> Neighbours:
    of_task = await matching(index, Filter(task=episode.task_id))
    listed, later = len(await matching(index, wanted)), await matching(index, wanted, after=episode.id)
    variants = split(of_task, lambda row: row.variant)

    def nearest(rows: list[Row]) -> list[Row]:
        rows = sorted(rows, key=lambda row: abs(row.repeat - episode.repeat))
        return sorted(rows[: max(1, _MOST_REPEATS // len(variants))], key=lambda row: row.repeat)

    return Neighbours(
        repeats={name: nearest(rows) for name, rows in variants.items()},
        of_task=len(of_task),
        listed=listed,
        next=next(iter(later), None),
        next_wrong=next((row for row in later if row.correct is False), None),
    )
