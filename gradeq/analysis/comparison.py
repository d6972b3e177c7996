"""Paired comparisons of variants, from one run or several."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from common.records.runs import Run
from gradeq.analysis.columns import by_value
from gradeq.analysis.data import LISTED, Json, VariantData, fields, numbered
from gradeq.analysis.rows import Row, TaskRow
from gradeq.analysis.stats.differences import clustered_difference, fixed_difference, repeats_of
from gradeq.analysis.stats.intervals import ALPHA
from gradeq.analysis.stats.significance import holm

_RULES = ("protocol", "rtol", "version", "graders", "rubric")
_ROUNDING = 1e-12


class Side(NamedTuple):
    name: str
    data: VariantData


class Pair(NamedTuple):
    task: TaskRow
    a: list[float]
    """One value a repeat."""
    b: list[float]
    task_b: TaskRow
    rows_a: list[Row]
    rows_b: list[Row]


def compare(pairs: Sequence[tuple[Side, Side]], *, fixed_tasks: bool = False) -> list[Json]:
    """Each B less its A, on tasks like theirs or, with `fixed_tasks`, on these very ones."""
    comparisons = [_comparison(a, b, fixed_tasks) for a, b in pairs]
    shared = [each for each in comparisons if each["tasks"]]
    _decide(shared)
    _decide([each["score"] for each in shared if each["score"]])
    _decide([each for found in shared for column in found["slices"].values() for each in column])
    return comparisons


def _decide(family: Sequence[Json]) -> None:
    for each, p in zip(family, holm([each["p"] for each in family]), strict=True):
        direction = "better" if each["difference"] > 0 else "worse"
        each |= {"p_holm": p, "verdict": direction if p < ALPHA else "unclear"}


def _comparison(a: Side, b: Side, fixed: bool) -> Json:
    pairs, only_a, only_b = _pair(a.data, b.data, lambda row: row.correct)
    partial = pairs and (a.data.has_partial_scores or b.data.has_partial_scores)
    scores = _pair(a.data, b.data, lambda row: row.score)[0] if partial else []
    rules = [side.data.run.rules for side in (a, b)]
    alike = [_alike(pair.task, pair.task_b) for pair in pairs]
    return {
        "a": a.name,
        "b": b.name,
        "tasks": len(pairs),
        "groups": len({pair.task.group for pair in pairs}),
        "paired_episodes": sum(min(len(pair.a), len(pair.b)) for pair in pairs),
        "fixed_tasks": fixed,
        "only_a": only_a,
        "only_b": only_b,
        "missing_a": len(a.data.missing),
        "missing_b": len(b.data.missing),
        "other_truths": sum(not same_truth for same_truth, _ in alike),
        "other_rules": [name for name in _RULES if getattr(rules[0], name) != getattr(rules[1], name)]
        or ["rule"] * any(not same_rule for _, same_rule in alike),
        "rerun_of_failures": _reruns(a.data.run, b.data.run) or _reruns(b.data.run, a.data.run),
        **_difference(pairs, "accuracy", fixed),
        **_changes(pairs),
        "score": _difference(scores, "mean", fixed) | _changes(scores) if scores else None,
        "slices": {column: _slices(pairs, a.data, b.data, column, fixed) for column in a.data.columns},
    }


def _reruns(run: Run, other: Run) -> bool:
    return (run.settings.failed_in or "").partition(":")[0] == other.name != run.name


def _difference(pairs: Sequence[Pair], measure: str, fixed: bool) -> Json:
    names = (f"{measure}_a", f"{measure}_b", "p", "p_by_task", "p_fixed_tasks")
    undecided = {"p_holm": None, "verdict": "disjoint"}
    if not pairs:
        return fields(None, "difference") | dict.fromkeys(names) | undecided
    a, b = repeats_of([pair.a for pair in pairs]), repeats_of([pair.b for pair in pairs])
    differences = np.where(abs(b.means - a.means) > _ROUNDING, b.means - a.means, 0)
    on_these = fixed_difference(a, b)
    found = (
        on_these if fixed else clustered_difference(differences, numbered(pair.task.group for pair in pairs))
    )
    by_task = clustered_difference(differences, np.arange(len(pairs)))
    figures = (fmean(a.means), fmean(b.means), found.p, by_task.p, on_these.p)
    return fields(found.estimate, "difference") | dict(zip(names, figures, strict=True)) | undecided


def changed_tasks(a: VariantData, b: VariantData) -> list[Pair]:
    """All those whose mean score differs, which is their accuracy if no score is partial."""
    partial = a.has_partial_scores or b.has_partial_scores
    return _changed(_pair(a, b, lambda row: row.score if partial else row.correct)[0])


def _changed(pairs: Sequence[Pair]) -> list[Pair]:
    """The largest change comes first."""
    sizes = [(abs(fmean(pair.b) - fmean(pair.a)), pair) for pair in pairs]
    return [pair for size, pair in sorted(sizes, key=lambda each: -each[0]) if size]


def _changes(pairs: Sequence[Pair]) -> Json:
    changed = [(pair.task, fmean(pair.a), fmean(pair.b)) for pair in _changed(pairs)]
    return {
        "gained": sum(b > a for _, a, b in changed),
        "lost": sum(b < a for _, a, b in changed),
        "changed": [
            {"task_id": task.id, "question": task.title, "a": a, "b": b} for task, a, b in changed[:LISTED]
        ],
    }


def _slices(pairs: Sequence[Pair], a: VariantData, b: VariantData, column: str, fixed: bool) -> list[Json]:
    """A task has the baseline's value, or failing that the other's."""
    values = (
        a.columns[column].get(pair.task.id) or b.columns[column].get(pair.task_b.id, ()) for pair in pairs
    )
    return [
        {"value": value, "tasks": len(own), **_difference([pairs[at] for at in own], "accuracy", fixed)}
        for value, own in by_value(values)[:LISTED]
    ]


def _pair(
    a: VariantData, b: VariantData, measure: Callable[[Row], float | None]
) -> tuple[list[Pair], int, int]:
    """The tasks that both have scored, and how many only one has.

    Tasks pair by fingerprint. Where several share one, their ids tell them apart if the ids agree.
    """
    named = [{(side.tasks[task].fingerprint, task) for task in side.scores.rows} for side in (a, b)]
    left, right = (_by_key(side, named[0] & named[1]) for side in (a, b))
    pairs = []
    for key, (task, rows) in left.items():
        if key in right:
            task_b, rows_b = right[key]
            own, other = ([float(measure(row) or 0) for row in each] for each in (rows, rows_b))
            pairs.append(Pair(task, own, other, task_b, rows, rows_b))
    return pairs, len(left) - len(pairs), len(right) - len(pairs)


def _alike(a: TaskRow, b: TaskRow) -> tuple[bool, bool]:
    """Whether the right answers are the same, and whether the rule is, whoever set it."""
    same_rule = a.rule._replace(source="") == b.rule._replace(source="") or a.type == "multiple_choice"
    same_truth = (a.truth, {*a.accept}, {*a.gold}) == (b.truth, {*b.accept}, {*b.gold})
    return same_truth, same_rule and (a.decider, a.rubric) == (b.decider, b.rubric)


def _by_key(side: VariantData, on_both: set[tuple[str, str]]) -> dict[object, tuple[TaskRow, list[Row]]]:
    found: dict[object, tuple[TaskRow, list[Row]]] = {}
    for task_id, rows in side.scores.rows.items():
        task = side.tasks[task_id]
        key = (task.fingerprint, task_id)
        found.setdefault(key if key in on_both else task.fingerprint, (task, []))[1].extend(rows)
    return found


def caveats(comparison: Mapping[str, object]) -> list[str]:
    """What keeps this from being a comparison of like with like."""
    wording = {
        "only_a": "The task sets differ: only {a} was scored on {only_a} of them, which are left out.",
        "only_b": "The task sets differ: only {b} was scored on {only_b} of them, which are left out.",
        "missing_a": "{a} has no grade for {missing_a} of its episodes.",
        "missing_b": "{b} has no grade for {missing_b} of its episodes.",
        "other_truths": "The truth differs for {other_truths} of the paired tasks.",
        "other_rules": "The two had different protocols, tolerances or match rules, or other graders.",
        "rerun_of_failures": "One is a rerun of the other's failures, so luck alone makes it look better.",
    }
    return [text.format_map(comparison) for key, text in wording.items() if comparison[key]]
