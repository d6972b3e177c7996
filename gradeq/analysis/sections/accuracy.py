"""How good each variant is, and how much the episodes without a grade could change that."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence

import numpy as np

from common.records.runs import Run
from common.rules import count_rules
from gradeq.analysis.data import LISTED, Json, RunData, VariantData, fields, mean_of, score
from gradeq.analysis.rows import TaskRow
from grading.match.answers import truth_number
from grading.match.numbers import reach
from grading.text.choices import fold


def of_run(data: RunData) -> Json:
    known = [task for task in data.tasks.values() if task.can_be_scored]
    return {
        "created": data.run.created,
        "protocol": data.run.rules.protocol,
        "rtol": data.run.rules.rtol,
        "rules_version": data.run.rules.version,
        "tasks_by_rule": count_rules(task.rule_in_words for task in data.tasks.values()),
        "judge": data.run.rules.judge,
        "seed": data.run.settings.seed,
        "failed_in": data.run.settings.failed_in,
        "selection_warning": selection_warning(data.run),
        "episodes": len(data.rows),
        "tasks": len(data.tasks),
        "withheld_tasks": len(data.tasks) - len(known),
        "repeats": len({row.repeat for row in data.rows}),
        "sandbox_gaps": list(data.run.sandbox.gaps) if data.run.sandbox else [],
        "constant_guess": None if any(task.decider for task in known) else constant_guess(known),
    }


def selection_warning(run: Run) -> str | None:
    if run.settings.failed_in:
        return (
            f"These are the tasks that failed in {run.settings.failed_in}. A rerun of failures is no fair "
            "accuracy: some pass by luck alone, and what a change broke is not seen. Run all tasks to tell."
        )
    if run.settings.only:
        return "These tasks were picked by id. If they were picked for failing, a rerun is no fair accuracy."
    return None


def headline(data: VariantData) -> Json:
    """The figures that are quick enough to show while a run goes on."""
    return {
        "episodes": len(data.rows),
        **fields(data.scores.accuracy),
        "scored": len(data.scored),
        "missing": len(data.missing),
        "correct": int(data.scores.passes.sum()),
        "score": fields(mean_of(data.scored, lambda row: row.score), "mean")
        if data.has_partial_scores
        else None,
    }


def of_variant(data: VariantData) -> Json:
    scores = data.scores
    return {
        "model": data.variant.model,
        "nudge": data.variant.nudge,
        **headline(data),
        "tasks": len(scores.rows),
        "groups": len(np.unique(scores.groups)),
        "statuses": dict(Counter(row.status for row in data.rows)),
        "bounds": {"low": _if_missing(data, passed=False), "high": _if_missing(data, passed=True)},
        "by_group": _by_group(data),
    }


def _if_missing(data: VariantData, *, passed: bool) -> float | None:
    scores = data.scores
    if data.missing:
        scores = score(
            [*data.scored, *data.missing], lambda row: passed if row.correct is None else row.correct
        )
    return float(scores.means.mean()) if scores.rows else None


def _by_group(data: VariantData) -> list[Json]:
    scores = data.scores
    names = list(dict.fromkeys(own[0].group for own in scores.rows.values()))
    sizes, totals = np.bincount(scores.groups), np.bincount(scores.groups, scores.means)
    return [
        {"group": names[index], "tasks": int(sizes[index]), "accuracy": float(totals[index] / sizes[index])}
        for index in np.argsort(-sizes, kind="stable")[:LISTED]
    ]


def constant_guess(tasks: Sequence[TaskRow]) -> Json | None:
    """The one answer that passes most tasks: what can be had without reading question or data."""
    if not tasks:
        return None
    numerical = [task for task in tasks if task.type == "numerical"]
    texts = Counter(fold(task.truth or "") for task in tasks if task.type != "numerical")
    answer, passes = _best_number(numerical)
    for text, count in texts.most_common(1):
        if count > passes:
            answer, passes = next(t.truth or "" for t in tasks if fold(t.truth or "") == text), count
    return {"answer": answer, "tasks": passes, "accuracy": passes / len(tasks)}


def _best_number(tasks: Sequence[TaskRow]) -> tuple[str, int]:
    """The plain number that lies in most tasks' intervals."""
    ranges = [interval for task in tasks for interval in _accepted(task)]
    if not ranges:
        return "", 0
    starts, ends = sorted(low for low, _ in ranges), sorted(high for _, high in ranges)
    low = max(starts, key=lambda point: bisect_right(starts, point) - bisect_left(ends, point))
    high = ends[bisect_left(ends, low)]
    spellings = (f"{(low + high) / 2:.{digits}g}" for digits in range(1, 18))
    best = float(next(text for text in spellings if low <= float(text) <= high))
    return f"{best:.15g}", bisect_right(starts, low) - bisect_left(ends, low)


def _accepted(task: TaskRow) -> list[tuple[float, float]]:
    """Each right answer accepts an interval, and two if it has a unit. Those that overlap are joined."""
    intervals = sorted(
        (value - (margin := reach(truth, value, size, task.rule, task.question)), value + margin)
        for truth in filter(None, map(truth_number, (task.truth or "", *task.accept)))
        for value, size in ((truth.value, truth._replace(face=1).value), (truth.face, 1))
    )
    joined = intervals[:1]
    for low, high in intervals[1:]:
        if low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    return joined
