"""A run's episodes in memory, with their places and tags in arrays, so that any list is quick."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from gradeq.analysis.filters import FILTERS, tag_key, tags
from gradeq.analysis.rows import Row
from gradeq.analysis.stats.intervals import Bools, Ints

_REPEAT, _VARIANT, _TASK, _TAGS = _COLUMNS = range(4)


class EpisodeIndex:
    """Episodes have few different sets of tags. A filter is tried on each set, and not on each episode."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.version = 0
        self._places: dict[str, int] = {}
        self._tag_sets: list[frozenset[tuple[str, str]]] = []
        self._numbers: dict[Hashable, int] = {}
        self._cells = array("q")
        self._copy: Ints | None = None
        self._sorted: dict[tuple[int, ...], Ints] = {}

    def get(self, episode: str) -> Row | None:
        place = self._places.get(episode)
        return None if place is None else self.rows[place]

    def put(self, row: Row, task: int, variant: int) -> None:
        """`task` and `variant` are their places in the run."""
        number = self._numbers.setdefault(tag_key(row), len(self._tag_sets))
        if number == len(self._tag_sets):
            self._tag_sets.append(frozenset(tags(row)))
        place = self._places.setdefault(row.id, len(self.rows))
        if place == len(self.rows):
            self.rows.append(row)
            self._cells.fromlist([row.repeat, variant, task, number])
        else:
            self.rows[place] = row
            self._cells[place * len(_COLUMNS) + _TAGS] = number
        self._copy = None
        self.version += 1

    def _column(self, column: int) -> Ints:
        if self._copy is None:
            self._copy = np.array(self._cells, np.intp).reshape(-1, len(_COLUMNS))
        return self._copy[:, column]

    def _order(self, *columns: int) -> Ints:
        if columns not in self._sorted or len(self._sorted[columns]) != len(self.rows):
            self._sorted[columns] = np.lexsort([self._column(each) for each in reversed(columns)])
        return self._sorted[columns]

    def in_stored_order(self) -> list[Row]:
        """As the commands read them, since that decides ties and the choice of examples."""
        return [self.rows[place] for place in self._order(_VARIANT, _REPEAT, _TASK).tolist()]

    def _among(self, task: int | None, episodes: Iterable[str] | None) -> Bools:
        chosen = np.full(len(self.rows), episodes is None)
        chosen[[self._places[each] for each in episodes or () if each in self._places]] = True
        return chosen if task is None else chosen & (self._column(_TASK) == task)

    def select(
        self,
        wanted: Mapping[str, str],
        task: int | None = None,
        episodes: Iterable[str] | None = None,
        after: str | None = None,
    ) -> Ints:
        """Places in `rows`, by task, variant and repeat."""
        fitting = np.array([each.issuperset(wanted.items()) for each in self._tag_sets], bool)
        chosen = self._among(task, episodes) & fitting[self._column(_TAGS)]
        order = self._order(_TASK, _VARIANT, _REPEAT)
        if after in self._places:
            order = order[np.argmax(order == self._places[after]) + 1 :]
        return order.compress(chosen[order])

    def counts(
        self, wanted: Mapping[str, str], task: int | None = None, episodes: Iterable[str] | None = None
    ) -> dict[str, dict[str, int]]:
        """How many episodes each value of each filter would select, with the other filters as they are."""
        sizes = np.bincount(self._column(_TAGS)[self._among(task, episodes)]).tolist()
        found: dict[str, Counter[str]] = {name: Counter() for name in FILTERS}
        for own, size in zip(self._tag_sets, sizes, strict=False):
            unmet = {name for name, _ in wanted.items() - own}
            for name, value in own if size else ():
                if unmet <= {name}:
                    found[name][value] += size
        return {name: dict(sorted(values.items())) for name, values in found.items()}

    def tasks_of(self, places: Ints) -> Ints:
        return self._column(_TASK)[places]

    @property
    def repeats(self) -> int:
        return int(self._column(_REPEAT).max(initial=0)) + 1
