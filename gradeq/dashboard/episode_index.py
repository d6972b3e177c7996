"""A run's episodes in memory, with a mask for each value of each filter, so that any list is quick."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from gradeq.analysis.filters import FILTERS, tags
from gradeq.analysis.rows import Row
from gradeq.analysis.stats.intervals import Bools, Ints


class EpisodeIndex:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.version = 0
        self._places: dict[str, int] = {}
        self._room = 1024
        self._masks: dict[tuple[str, str], Bools] = defaultdict(lambda: np.zeros(self._room, bool))
        self._cells: Ints = np.zeros((self._room, 3), np.intp)
        self._order: Ints = np.zeros(0, np.intp)

    def get(self, episode: str) -> Row | None:
        place = self._places.get(episode)
        return None if place is None else self.rows[place]

    def put(self, row: Row, task: int, variant: int) -> None:
        """`task` and `variant` are their places in the run."""
        place = self._places.setdefault(row.id, len(self.rows))
        if place == len(self.rows):
            if place == self._room:
                self._double()
            self.rows.append(row)
            self._cells[place] = row.repeat, variant, task
        else:
            for tag in tags(self.rows[place]):
                self._masks[tag][place] = False
            self.rows[place] = row
        for tag in tags(row):
            self._masks[tag][place] = True
        self.version += 1

    def _double(self) -> None:
        self._masks.update({tag: np.pad(mask, (0, self._room)) for tag, mask in self._masks.items()})
        self._cells = np.pad(self._cells, ((0, self._room), (0, 0)))
        self._room *= 2

    def select(self, wanted: Mapping[str, str], task: int | None = None, after: str | None = None) -> Ints:
        """Places in `rows`, by task, variant and repeat."""
        if len(self._order) != len(self.rows):
            self._order = np.lexsort(self._cells[: len(self.rows)].T)
        chosen = np.ones(self._room, bool) if task is None else self._cells[:, 2] == task
        for tag in wanted.items():
            chosen &= self._masks.get(tag, False)
        order = self._order
        if after in self._places:
            order = order[np.argmax(order == self._places[after]) + 1 :]
        return order.compress(chosen[order])

    def counts(self) -> dict[str, dict[str, int]]:
        """How many episodes have each value of each filter."""
        found: dict[str, dict[str, int]] = {name: {} for name in FILTERS}
        for name, value in sorted(self._masks):
            if count := int(np.count_nonzero(self._masks[name, value])):
                found[name][value] = count
        return found

    @property
    def repeats(self) -> int:
        return int(self._cells[:, 0].max()) + 1
