"""Where an episode's page leads: to the task's other episodes, and on through the list."""

from typing import NamedTuple

from common.batches import split
from common.records.episodes import Episode
from gradeq.analysis.rows import Row
from gradeq.dashboard.listing import Filter, Selection, select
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
    _, of_task = Selection(index, Filter(task=episode.task_id)).rows(slice(None))
    listed = await select(index, wanted)
    wrong = Selection(index, wanted.model_copy(update={"result": "wrong"}))
    variants = split(of_task, lambda row: row.variant)

    def nearest(rows: list[Row]) -> list[Row]:
        rows = sorted(rows, key=lambda row: abs(row.repeat - episode.repeat))
        return sorted(rows[: max(1, _MOST_REPEATS // len(variants))], key=lambda row: row.repeat)

    def following(selection: Selection) -> Row | None:
        return next(iter(selection.rows(slice(1), after=episode.id)[1]), None)

    return Neighbours(
        repeats={name: nearest(rows) for name, rows in variants.items()},
        of_task=len(of_task),
        listed=listed.rows(slice(0))[0],
        next=following(listed),
        next_wrong=None if wanted.result == "correct" else following(wrong),
    )
