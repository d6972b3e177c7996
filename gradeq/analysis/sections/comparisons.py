"""Whether one variant is better than another."""

from collections.abc import Sequence
from itertools import combinations

from gradeq.analysis.comparison import Side, compare
from gradeq.analysis.data import Json, RunData

_ALL_PAIRS_UP_TO = 4


def of_run(data: RunData) -> Json:
    sides = [Side(each.variant.name, each) for each in data.variants if each.scored]
    pairs = [
        (a, b)
        for a, b in combinations(sides, 2)
        if len(sides) <= _ALL_PAIRS_UP_TO or a is sides[0] or _nudges_only(a, b)
    ]
    comparisons = [
        each | {"nudges_only": _nudges_only(*pair)} for each, pair in zip(compare(pairs), pairs, strict=True)
    ]
    return {"comparisons": comparisons, "top_two": _top_two(sides, comparisons) if pairs else None}


def _top_two(sides: Sequence[Side], comparisons: Sequence[Json]) -> Json:
    """The most accurate variant against the next. It is one of `comparisons`, if they hold that pair.

    Otherwise it is a test of its own. Many variants bring the top two closer together, so picking them by
    rank does not favour a difference.
    """
    best, second = sorted(sides, key=lambda side: -side.data.scores.means.mean())[:2]
    known = (each for each in comparisons if {each["a"], each["b"]} == {best.name, second.name})
    return next(known, None) or compare([(second, best)])[0]


def _nudges_only(a: Side, b: Side) -> bool:
    """The paper's mode A against mode B: one model, nudged in two ways."""
    first, second = a.data.variant, b.data.variant
    return first.model is not None and first.model == second.model and first.nudge != second.nudge
