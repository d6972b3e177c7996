"""The filters by which the dashboard and `search` pick episodes."""

from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter

from gradeq.analysis.rows import Row
from gradeq.monitor.rates import result

FILTERS = ("variant", "status", "result", "outcome", "diagnosis", "disagreement", "flag")
FLAGS = ("needs_review", "unprinted", "no_code")
_TAGGED: Callable[[Row], Hashable] = attrgetter(
    "variant", "status", "correct", "outcome", "diagnosis", *FLAGS
)


def tags(row: Row) -> Iterator[tuple[str, str]]:
    """Each filter and value that picks this episode."""
    yield from (("variant", row.variant), ("status", row.status))
    if row.correct is not None:
        yield "result", result(row.status, row.correct)
    if row.outcome:
        yield "outcome", row.outcome
    yield from (("diagnosis", name) for name in row.diagnosis)
    if dissenters := [grader for grader, passed in row.verdicts.items() if passed != row.correct]:
        yield from (("disagreement", name) for name in ("any", *dissenters))
    yield from (("flag", flag) for flag in FLAGS if getattr(row, flag))


def tag_key(row: Row) -> Hashable:
    """Rows with equal keys have equal tags, and a key is much quicker to make."""
    # Equal verdicts are one mapping, which is kept for ever.
    return _TAGGED(row), id(row.verdicts)
