"""The numbers that a task's match rule accepts, so that a reviewer need not work them out."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from gradeq.analysis.rows import TaskRow
from grading.match.answers import truth_number
from grading.match.numbers import reach

_DIGITS = 3
"""How many digits of the tolerance show in the ends of a range."""


def accepted_range(task: TaskRow) -> str | None:
    """Such as `2.91 to 3.09`, for each right answer. None unless a number may differ from the truth."""
    if task.type != "numerical" or task.truth is None or task.decider:
        return None
    return "; ".join(filter(None, (_range(task, truth) for truth in (task.truth, *task.accept)))) or None


def _range(task: TaskRow, truth: str) -> str | None:
    """In the truth's own unit. The ends are rounded inwards, so both are accepted."""
    if not (number := truth_number(truth)) or not (task.rule.rtol or task.rule.atol):
        return None
    size = number._replace(face=1).value
    middle = Decimal(repr(number.face))
    width = Decimal(f"{reach(number, number.value, size, task.rule, task.question) / size:.12g}")
    if not (width and width.is_finite()):
        return None
    wide, step = Context(prec=700), Decimal(1).scaleb(width.adjusted() - _DIGITS + 1)
    ends = (
        wide.subtract(middle, width).quantize(step, ROUND_CEILING, wide),
        wide.add(middle, width).quantize(step, ROUND_FLOOR, wide),
    )
    return " to ".join(number._replace(digits=f"{end.normalize(wide):z,f}").text for end in ends)
