"""How the episodes went, right or wrong, and what they cost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from common.model.queueing import capacity
from common.records.episodes import total_usage
from common.wording import counted, shorten
from gradeq.analysis.data import Json, RunData, VariantData
from gradeq.analysis.rows import Row
from producer.planning.prices import price_notes

_STEPS = 20
_ERRORS = 10
_CALLS = 256


def of_run(data: RunData) -> Json:
    errors = Counter(
        (row.status, shorten(row.error, 200)) for row in data.rows if row.error and row.correct is None
    )
    paid = total_usage(data.run.usage.values())
    return {
        "usage": {role: usage.model_dump() for role, usage in data.run.usage.items()},
        "tokens": paid.total,
        "cost": paid.cost,
        "unconfirmed": {"tokens": data.run.unconfirmed.total, "cost": data.run.unconfirmed.cost},
        "price_notes": price_notes(data.run.all_models),
        "load_warnings": list(filter(None, map(_load_warning, data.variants))),
        "errors": [
            {"status": status, "error": error, "episodes": count}
            for (status, error), count in errors.most_common(_ERRORS)
        ],
    }


def of_variant(data: VariantData) -> Json:
    rows = data.rows
    outcomes = _counts(row.outcome for row in rows)
    ended = sum(outcomes.values())
    times = [row.time for row in rows if row.time]
    checked = [row.consistent for row in rows if row.consistent is not None]
    return {
        "outcomes": outcomes,
        "grading_success": 1 - outcomes.get("failed", 0) / ended if ended else None,
        "stop_reasons": _counts(row.stop_reason for row in rows),
        "diagnoses": _counts(name for row in rows for name in row.diagnosis),
        "needs_review": sum(row.needs_review for row in rows),
        "no_code": sum(row.no_code for row in rows),
        "unprinted": sum(row.unprinted for row in rows),
        "consistency": {"checked": len(checked), "agree": sum(checked)},
        **spending(data),
        "time": {
            "total": sum(times),
            "median": float(np.median(times)) if times else None,
            "p95": float(np.quantile(times, 0.95)) if times else None,
        },
        "anchor_by_step": _anchors(rows) if data.variant.model else [],
    }


def spending(data: VariantData) -> Json:
    """In all, and for an episode that ran to its end. One that was cut short would lower the mean."""
    whole = [row for row in data.rows if row.status in ("graded", "ungraded") and (row.tokens or row.cost)]
    means = {name: total / len(whole) if total else None for name, total in _spent(whole).items()}
    return _spent(data.rows) | {f"{name}_per_episode": mean for name, mean in means.items()}


def _spent(rows: Sequence[Row]) -> Json:
    costs = [row.cost for row in rows if row.cost is not None]
    return {"tokens": sum(row.tokens for row in rows), "cost": sum(costs) if costs else None}


def _load_warning(data: VariantData) -> str | None:
    """First steps are alike, so where their time rises with the calls in flight, the load is the cause."""
    late = [row for row in data.rows if row.stop_reason == "time"]
    calls = sorted(row.first_call for row in data.rows if row.first_call) if late else []
    if not calls or not data.run.settings.count_model_time:
        return None
    # The few calls from a low load must all stay in the sample.
    found = capacity(calls[:_CALLS] + calls[_CALLS :: len(calls) // _CALLS + 1])
    crowded = sum(row.peak_in_flight > found.calls for row in late) if found else 0
    if not (found and crowded):
        return None
    return (
        f"{counted(crowded, 'episode')} of {data.variant.name} ran out of time while our own load slowed the "
        f"server, so the accuracy may be too low. It seems to take {counted(found.calls, 'call')} at once. "
        f"Run again under a new name, with `max_concurrency = {found.calls}` for the model, "
        "or with --no-model-time."
    )


def _counts(names: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, names)).most_common())


def _anchors(rows: Sequence[Row]) -> list[Json]:
    found = []
    for step in range(_STEPS):
        if rows := [row for row in rows if step < len(row.anchors)]:
            found.append(
                {"step": step, "episodes": len(rows), "mean": fmean(row.anchors[step] for row in rows)}
            )
    return found
