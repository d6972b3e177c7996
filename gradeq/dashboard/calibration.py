"""A run's calibration, with the verdicts from before a nudge that the stored summaries lack."""

import asyncio
from dataclasses import replace

from common.store.redis_store import Store
from gradeq.analysis.calibration import calibrate_run
from gradeq.analysis.data import Json, RunData
from gradeq.analysis.rows import Row, episode_row, never_nudged

_NEVER_NUDGED = ("clean", "error_recovered")


class Calibrator:
    """It reads a transcript only if the episode has a label and may have had a nudge, and only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._whole: dict[str, tuple[Row, Row]] = {}
        """By episode, the row of its summary and that of its transcript."""

    async def calibrate(self, data: RunData) -> Json:
        labelled, protocol = {label.episode_id for label in data.labels}, data.run.rules.protocol
        unread = {
            row.id: row
            for row in data.scored
            if row.id in labelled
            and row.outcome not in _NEVER_NUDGED
            and self._whole.get(row.id, (None,))[0] is not row
        }
        async for episode in self._store.episodes(data.run.name, unread):
            whole = episode_row(episode, data.tasks[episode.task_id], protocol)
            self._whole[episode.id] = unread[episode.id], whole

        def complete(row: Row) -> Row:
            if row.outcome in _NEVER_NUDGED:
                return never_nudged(row, data.tasks[row.task_id], protocol)
            return self._whole.get(row.id, (row, row))[1]

        def work() -> Json:
            rows = [complete(row) if row.id in labelled else row for row in data.scored]
            return {str(by): found for by, found in calibrate_run(replace(data, rows=rows))[0].items()}

        return await asyncio.to_thread(work)
