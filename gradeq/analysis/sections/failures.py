"""Which tasks failed, and why: by what the transcripts show, and by any explanations from a model."""

from collections import Counter
from collections.abc import Sequence

from common.batches import split
from common.records.explanations import CAUSES, Explanation
from common.wording import shorten
from gradeq.analysis.data import LISTED, Json, RunData, VariantData
from gradeq.analysis.rows import Row, TaskRow

_EXAMPLES = 3
_MOST_SIGNS = 30
_NONE = "none of these"


def of_run(data: RunData) -> Json:
    misses = [row for row in data.scored if not row.correct]
    wrong, tries = split(misses, lambda row: row.task_id), Counter(row.task_id for row in data.scored)
    failed = sorted(
        (task for task in data.tasks if task in wrong), key=lambda it: -len(wrong[it]) / tries[it]
    )
    return {
        "scored_tasks": len(tries),
        "failed_tasks": len(failed),
        "always_failed_tasks": sum(len(wrong[task]) == tries[task] for task in failed),
        "failed": [_failed(data.tasks[task], wrong[task], tries[task]) for task in failed[:LISTED]],
        "signs": _by_sign(misses),
        "explainer": _explainer(data),
    }


def _failed(task: TaskRow, misses: Sequence[Row], episodes: int) -> Json:
    """One miss stands for them all: it gave their commonest answer, with an explanation if possible."""
    answers = Counter(row.answer for row in misses)
    row = max(misses, key=lambda row: (answers[row.answer], bool(row.explanation), row.answer is not None))
    return {
        **_question(task, row),
        "misses": len(misses),
        "episodes": episodes,
        "variants": len({each.variant for each in misses}),
        "episode": row.id,
        "variant": row.variant,
        "cause": row.explanation and CAUSES[row.explanation.cause],
        "signs": [{"kind": kind, "name": name} for kind, name in _signs(row) if name],
    }


def _explainer(data: RunData) -> Json | None:
    explained = [(row, row.explanation) for row in data.rows if row.explanation]
    if not explained:
        return None
    # Episodes that share an explanation may have been explained anew since, so its text is part of the key.
    shared = split(explained, lambda each: (each[1].episode, each[1].sentence)).values()
    entries = [_entry(data, same[0][0], same[0][1], len(same)) for same in shared]
    entries.sort(key=lambda each: (not (each["change"] or {}).get("reproduced"), -each["episodes"]))
    by_cause = split(entries, lambda each: each["cause"])
    counts = Counter(explanation.cause for _, explanation in explained)
    used = data.run.usage.get("explainer")
    return {
        "models": sorted({explanation.model for _, explanation in explained}),
        "tokens": used.total if used else 0,
        "cost": used and used.cost,
        "causes": [
            {
                "cause": cause,
                "title": CAUSES[cause],
                "episodes": count,
                "explanations": by_cause[cause][: LISTED // len(CAUSES)],
            }
            for cause, count in counts.most_common()
        ],
    }


def _entry(data: RunData, row: Row, explanation: Explanation, episodes: int) -> Json:
    said = explanation.model_dump(exclude={"basis", "stale"})
    return {**_question(data.tasks[row.task_id], row), "episodes": episodes, **said}


def _question(task: TaskRow, row: Row) -> Json:
    return {
        "task_id": task.id,
        "question": task.title,
        "answer": row.answer and shorten(row.answer, 60),
        "truth": task.truth and shorten(task.truth, 60),
    }


def of_variant(data: VariantData) -> Json:
    misses = [row for row in data.scored if not row.correct]
    by_cause = split(
        ((row.explanation.cause, row) for row in misses if row.explanation), lambda each: each[0]
    )
    causes = {cause: [row for _, row in pairs] for cause, pairs in by_cause.items()}
    return {
        "failures": {
            "misses": len(misses),
            "explained": sum(map(len, causes.values())),
            "stale": sum(row.stale_explanation for row in misses),
            "causes": [
                {
                    "cause": cause,
                    "title": CAUSES[cause],
                    "reproduced": sum(map(_reproduced, rows)),
                    **_group(sorted(rows, key=lambda row: not _reproduced(row)), misses),
                }
                for cause, rows in sorted(causes.items(), key=lambda each: -len(each[1]))
            ],
            "signs": _by_sign(misses),
        }
    }


def _by_sign(misses: Sequence[Row]) -> list[Json]:
    by_sign = split(((sign, row) for row in misses for sign in _signs(row)), lambda each: each[0])
    signs = sorted(by_sign.items(), key=lambda each: (each[0][0] == _NONE, -len(each[1])))
    return [
        {"kind": kind, "name": name, **_group([row for _, row in pairs], misses)}
        for (kind, name), pairs in signs[:_MOST_SIGNS]
    ]


def _signs(row: Row) -> list[tuple[str, str | None]]:
    signs: list[tuple[str, str | None]] = [("exception", row.exception)] if row.exception else []
    if row.stop_reason not in (None, "answered"):
        signs.append(("stop reason", row.stop_reason))
    elif row.outcome == "failed":
        signs.append(("outcome", row.outcome))
    signs += [("diagnosis", name) for name in row.diagnosis]
    return signs or [(_NONE, None)]


def _reproduced(row: Row) -> bool:
    return bool(row.explanation and row.explanation.change and row.explanation.change.reproduced)


def _group(rows: Sequence[Row], misses: Sequence[Row]) -> Json:
    """The examples are of different tasks."""
    by_task = split(rows, lambda row: row.task_id)
    return {
        "episodes": len(rows),
        "tasks": len(by_task),
        "share": len(rows) / len(misses),
        "examples": [
            {"task_id": task, "episode": own[0].id} for task, own in list(by_task.items())[:_EXAMPLES]
        ],
    }
