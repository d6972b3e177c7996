"""What labels say of the graders, and the accuracy corrected for their errors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from common.batches import split
from common.records.labels import (
    SOURCES,
    Audit,
    Label,
    Source,
    consensus_by_episode,
    current_labels,
    name_key,
    spellings,
)
from gradeq.analysis.data import LISTED, Json, RunData, fields, numbered
from gradeq.analysis.rows import NO_NUDGE, TITLES, Row, TaskRow
from gradeq.analysis.stats.agreement import agreement
from gradeq.analysis.stats.intervals import Estimate, rule_of_three
from gradeq.analysis.stats.sampling import (
    corrected_share,
    effective_size,
    weighted_precision,
    weighted_recall,
)


def calibrate_run(data: RunData) -> tuple[dict[Source, Json], int]:
    """The calibrations at the present tolerance, and how many labels could not be brought to it."""
    labels, stale = present_labels(data)
    return calibrate(data.scored, labels, data.audits), stale


def present_labels(data: RunData) -> tuple[list[Label], int]:
    task_of = {row.id: data.tasks[row.task_id] for row in data.rows} if data.labels else {}
    return at_present_tolerance(data.labels, task_of.get)


def at_present_tolerance(
    history: Sequence[Label], task_of: Callable[[str], TaskRow | None]
) -> tuple[list[Label], int]:
    """The labels that count, each under the first spelling of its reviewer's name.

    Those from before a regrade are judged again by the answer that was read. The number counts those that
    have none.
    """
    labels, stale, names = [], 0, spellings(label.reviewer for label in history)
    for label in current_labels(history):
        task, correct = task_of(label.episode_id), label.correct
        if task and task.corrections and label.time < task.corrections[-1].time:
            # It was held to another truth. With no answer to judge again, it counts as withdrawn.
            answer = label.answer if task.truth is not None and not task.decider else None
            correct = task.matches(answer) if answer else None
            stale += not answer
        # What passed a tighter tolerance passes a looser one, and what failed a looser one fails a tighter.
        elif task and not task.decider and label.rtol != task.rtol and correct == (label.rtol > task.rtol):
            correct = task.matches(label.answer) if label.answer else correct
            stale += not label.answer
        name = names[name_key(label.reviewer)]
        same = (correct, name) == (label.correct, label.reviewer)
        if correct is not None:
            labels.append(label if same else label.replace(correct=correct, reviewer=name))
    return labels, stale


def calibrate(rows: Iterable[Row], history: Sequence[Label], audits: Sequence[Audit]) -> dict[Source, Json]:
    """One calibration for people and one for models, where they have labelled a scored episode."""
    scored = [row for row in rows if row.correct is not None]
    found = {
        by: _calibration(scored, [each for each in history if each.by == by], by, audits) for by in SOURCES
    }
    return {by: calibration for by, calibration in found.items() if calibration}


def _calibration(rows: list[Row], history: list[Label], by: Source, audits: Sequence[Audit]) -> Json:
    agreed = consensus_by_episode(history, by)
    reviewed = {row.id: agreed[row.id] for row in rows if row.id in agreed}
    if not reviewed:
        return {}
    labels = {episode: bool(each.label.correct) for episode, each in reviewed.items() if each.label}
    disputed = sorted(
        (each for each in reviewed if reviewed[each].disputed), key=lambda each: (each in labels, each)
    )
    tied = [episode for episode in disputed if episode not in labels]
    audit = _best_audit(audits, labels)
    sample = expansions(audit, labels) if audit else {}
    basis, weights = _basis(rows, labels, sample)
    outside = [row for row in rows if row.id in labels and row.id not in weights]
    # A reviewer who labels an episode and settles it has judged its snippet once.
    snippets = {
        label.slot._replace(settles=False): (label.snippet_verdict, label.correct)
        for label in sorted(current_labels(history), key=lambda label: not label.settles)
        if label.snippet_verdict is not None
    }
    return {
        "basis": basis,
        "labelled": len(labels),
        "used": len(weights),
        "disputed": len(disputed),
        "tied": len(tied),
        "disputes": [{"episode": episode, "tied": episode not in labels} for episode in disputed[:LISTED]],
        "not_blind": sum(not reviewed[episode].blind for episode in labels),
        "audit": audit and _audit(audit, labels, len(rows)),
        "outside": {"labelled": len(outside), "agree": sum(labels[row.id] == row.correct for row in outside)},
        "graders": grader_table(rows, labels, weights),
        "variants": [
            _variant(name, own, labels, sample) | _if_settled(own, labels, tied, audits)
            for name, own in split(rows, lambda row: row.variant).items()
        ],
        "snippet": agreement(snippets.values())._asdict(),
        "reviewers": reviewer_agreement(history),
    }


def _best_audit(audits: Sequence[Audit], labels: Mapping[str, bool]) -> Audit | None:
    """The one with the most labels. An earlier audit serves until a later one has enough to count."""

    def merit(audit: Audit) -> tuple[bool, int, float]:
        return bool(expansions(audit, labels)), _labelled(audit, labels), audit.time

    return max(audits, key=merit, default=None)


def _labelled(audit: Audit, labels: Mapping[str, bool]) -> int:
    return sum(draw.episode_id in labels for draw in audit.draws)


def _audit(audit: Audit, labels: Mapping[str, bool], scored: int) -> Json:
    return {
        "id": audit.id,
        "drawn": len(audit.draws),
        "labelled": _labelled(audit, labels),
        "population": sum(audit.strata.values()),
        "scored": scored,
    }


def expansions(audit: Audit, labels: Mapping[str, bool]) -> dict[str, float]:
    """How many episodes each labelled draw stands for. Empty until every stratum has a label.

    A labelled draw stands in for the unlabelled ones that had the same chance in the same stratum. Draws of
    an earlier audit may have had another chance, and must not stand in for episodes graded since.
    """
    alike = split(audit.draws, lambda draw: (draw.stratum, draw.probability))
    weights: dict[str, float] = {}
    totals: dict[str, float] = defaultdict(float)
    for (stratum, probability), draws in alike.items():
        totals[stratum] += len(draws) / probability
    if any(size and stratum not in totals for stratum, size in audit.strata.items()):
        return {}
    for (stratum, probability), draws in alike.items():
        if not (read := [draw.episode_id for draw in draws if draw.episode_id in labels]):
            return {}
        share = len(draws) / probability / totals[stratum]
        weights |= dict.fromkeys(read, share * audit.strata[stratum] / len(read))
    return weights


def _basis(
    rows: Sequence[Row], labels: Mapping[str, bool], sample: Mapping[str, float]
) -> tuple[str, dict[str, float]]:
    labelled = {row.id: 1.0 for row in rows if row.id in labels}
    if len(labelled) == len(rows):
        return "census", labelled
    if drawn := {episode: sample[episode] for episode in labelled if episode in sample}:
        return "audit", drawn
    return "unsampled", labelled


def _variant(name: str, rows: list[Row], labels: Mapping[str, bool], sample: Mapping[str, float]) -> Json:
    basis, weights = _basis(rows, labels, sample)
    corrected = None if basis == "unsampled" else corrected_accuracy(rows, labels, weights)
    graders = grader_table(rows, labels, weights)
    return {"name": name, "basis": basis, "used": len(weights), **fields(corrected), "graders": graders}


def _if_settled(
    rows: list[Row], labels: Mapping[str, bool], tied: Sequence[str], audits: Sequence[Audit]
) -> Json:
    """The corrected accuracy if every tie were settled one way, or the other.

    Ties are left out of the estimate, and are seldom a fair sample of what is left.
    """
    found: Json = {"if_ties_wrong": None, "if_ties_right": None}
    if not {row.id for row in rows}.isdisjoint(tied):
        for name, verdict in zip(list(found), (False, True), strict=True):
            settled = {**labels, **dict.fromkeys(tied, verdict)}
            audit = _best_audit(audits, settled)
            basis, weights = _basis(rows, settled, expansions(audit, settled) if audit else {})
            if basis != "unsampled":
                found[name] = corrected_accuracy(rows, settled, weights).value
    return found


def corrected_accuracy(
    rows: Sequence[Row], labels: Mapping[str, bool], weights: Mapping[str, float]
) -> Estimate:
    return corrected_share(
        grades=np.array([row.correct for row in rows], float),
        labels=np.array([labels.get(row.id, False) for row in rows], float),
        expansion=np.array([weights.get(row.id, 0) for row in rows], float),
        cells=numbered((row.correct, row.uncertain) for row in rows),
        tasks=numbered(row.task_id for row in rows),
        groups=numbered(row.group for row in rows),
    )


def grader_names(rows: Sequence[Row]) -> list[str]:
    """The no-nudge graders only where there was a nudge to do without."""
    seen = {
        name for verdicts in {id(row.verdicts): row.verdicts for row in rows}.values() for name in verdicts
    }
    nudged = any(row.before_nudge or row.outcome == "nudge_recovered" for row in rows)
    names = [*(name for name in TITLES if name in seen), *sorted(seen.difference(TITLES))]
    return [name for name in names if nudged or not name.endswith(NO_NUDGE)]


def grader_table(rows: Sequence[Row], labels: Mapping[str, bool], weights: Mapping[str, float]) -> Json:
    """The counts are of labels as they came. The rates are weighted."""
    used = [row for row in rows if row.id in weights]
    # Of the episodes with no label, the dashboard knows the outcome and no more.
    names = grader_names([*used, *(row for row in rows if row.outcome == "nudge_recovered")])
    judged = {name: [row for row in used if name in row.verdicts] for name in names}
    return {name: _grader(name, own, labels, weights) for name, own in judged.items() if own}


def _grader(name: str, rows: list[Row], labels: Mapping[str, bool], weights: Mapping[str, float]) -> Json:
    passed = np.array([row.verdicts[name] for row in rows])
    right = np.array([labels[row.id] for row in rows])
    expansion = np.array([weights[row.id] for row in rows])
    tasks, groups = numbered(row.task_id for row in rows), numbered(row.group for row in rows)
    tn, fn, fp, tp = np.bincount(2 * passed + right, minlength=4).tolist()
    no_scalar = ("failed", "nudge_recovered") if name.endswith(NO_NUDGE) else ("failed",)
    tasks_passed = len({row.task_id for row in rows if row.verdicts[name]})
    flawless = rule_of_three(min(tasks_passed, effective_size(expansion[passed]))) if tp and not fp else None
    return {
        "with_scalar": sum(row.outcome not in no_scalar for row in rows),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        **_rate("precision", weighted_precision(passed, right, expansion, tasks, groups)),
        "precision_at_least": flawless,
        **_rate("recall", weighted_recall(passed, right, expansion, groups)),
    }


def _rate(name: str, estimate: Estimate | None) -> Json:
    return {key if key == name else f"{name}_{key}": value for key, value in fields(estimate, name).items()}


def reviewer_agreement(history: Iterable[Label]) -> list[Json]:
    """Cohen's kappa for each pair of people, and of models, on what they said before any settling."""
    by_episode = defaultdict(list)
    for label in current_labels(label for label in history if not label.settles):
        by_episode[label.by, label.episode_id].append((label.reviewer, label.correct))
    pairs = defaultdict(list)
    for (by, _), said in by_episode.items():
        for (first, one), (second, other) in combinations(sorted(said), 2):
            pairs[by, first, second].append((one, other))
    return [
        {"by": by, "first": first, "second": second, **agreement(verdicts)._asdict()}
        for (by, first, second), verdicts in sorted(pairs.items())
    ]
