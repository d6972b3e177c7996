"""Draw the stratified random sample whose labels say how far the grades can be trusted."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b

from common.batches import split
from common.errors import InputError
from common.records.base import digest
from common.records.labels import Audit, Draw, current_labels
from common.wording import counted
from gradeq.analysis.data import RunData
from gradeq.analysis.rows import Row
from gradeq.analysis.stats.sampling import FEWEST_DRAWS, allocate

_UNCERTAIN_WEIGHT = 2
"""Labels vary about twice as much where the graders had doubts, so each one there tells more."""

_STRATIFICATIONS: tuple[Callable[[Row], str], ...] = (
    lambda row: f"{row.variant}: {row.kind}",
    lambda row: f"{row.variant}: {'pass' if row.correct else 'fail'}",
    lambda row: "pass" if row.correct else "fail",
    lambda row: "all",
)
"""From fine to coarse."""


def latest_audit(audits: Iterable[Audit]) -> Audit | None:
    return max(audits, key=lambda audit: audit.time, default=None)


def next_audit(data: RunData, size: int, seed: int | None) -> Audit:
    """The seed defaults to the latest audit's, else the run's. Drawing the latest again returns it."""
    latest = latest_audit(data.audits)
    if seed is None:
        seed = latest.seed if latest else data.run.settings.seed
    now = max(time.time(), latest.time + 0.001 if latest else 0)
    drawn = draw_audit(data.rows, size, seed, now, data.audits)
    return latest if latest and latest.id == drawn.id else drawn


def replacement_warning(data: RunData, drawn: Audit) -> str | None:
    """What reviewers would lose from their list, unless the new sample contains the latest."""
    latest = latest_audit(data.audits)
    if not latest or not (dropped := latest.episodes - drawn.episodes):
        return None
    labelled = dropped.intersection(label.episode_id for label in current_labels(data.labels))
    return (
        f"This sample takes {len(dropped):,} of the {counted(len(latest.draws), 'episode')} off the "
        f"reviewers' list, {len(labelled):,} of them labelled. The labels are kept."
    )


def drawn_in_words(audit: Audit) -> str:
    drew = f"Drew {len(audit.draws):,} of {counted(sum(audit.strata.values()), 'scored episode')}"
    more = f", which is {audit.carried:,} more than asked for, to keep all of the earlier sample"
    return f"{drew}{more if audit.carried else ''}."


def draw_audit(rows: Iterable[Row], size: int, seed: int, now: float, earlier: Iterable[Audit] = ()) -> Audit:
    """It contains every earlier audit with this seed that is no larger, so no label is wasted.

    Each episode keeps one random number for good, and a stratum gives up its lowest. So in the same strata
    more draws only add to the sample. Where grades have come or changed since, earlier draws may be missed,
    and are added. An episode is then in the sample if its number is under either cut, so its chance is the
    greater of the two.
    """
    scored = {row.id: row for row in rows if row.correct is not None}
    if not scored:
        raise InputError("No episode has been graded against a truth, so there is nothing to audit.")
    earlier = [audit for audit in earlier if audit.seed == seed]
    stratum = _stratification(list(scored.values()), size, earlier)
    strata = split(scored.values(), stratum)
    sizes = {name: len(members) for name, members in sorted(strata.items())}
    weights = {name: _UNCERTAIN_WEIGHT if all(row.uncertain for row in strata[name]) else 1 for name in sizes}
    counts = allocate(sizes, weights, size)
    chances = {
        row.id: 0.0
        for name, count in counts.items()
        for row in heapq.nsmallest(count, strata[name], key=lambda row: _lot(seed, "draw", row.id))
    }
    for draw in (draw for audit in earlier if audit.size <= size for draw in audit.draws):
        if draw.episode_id in scored:
            chances[draw.episode_id] = max(chances.get(draw.episode_id, 0), draw.probability)
    draws = []
    # In stratum order, a reviewer could tell the grades from the place in the list.
    for episode in sorted(chances, key=lambda episode: _lot(seed, "order", episode)):
        name = stratum(scored[episode])
        chance = max(chances[episode], counts[name] / sizes[name])
        draws.append(Draw(episode_id=episode, stratum=name, probability=chance))
    return Audit(
        id=digest(seed, sizes, [draw.episode_id for draw in draws])[:12],
        seed=seed,
        time=now,
        strata=sizes,
        draws=tuple(draws),
        carried=len(draws) - sum(counts.values()),
    )


def _stratification(rows: Sequence[Row], size: int, earlier: Sequence[Audit]) -> Callable[[Row], str]:
    """The finest that the size can fill, but none finer than that of the largest earlier audit."""
    largest = max(earlier, key=lambda audit: (audit.size, audit.time), default=None)
    sizes = [Counter(map(stratum, rows)) for stratum in _STRATIFICATIONS]
    used = [level for level, each in enumerate(sizes) if largest and largest.strata.keys() <= each.keys()]
    for level in range(max(used, default=0), len(sizes)):
        if sum(min(members, FEWEST_DRAWS) for members in sizes[level].values()) <= size:
            return _STRATIFICATIONS[level]
    return _STRATIFICATIONS[-1]


def _lot(seed: int, purpose: str, episode_id: str) -> bytes:
    """An episode's place in a random order, whatever other episodes there are."""
    return blake2b(f"{seed}:{purpose}:{episode_id}".encode(), digest_size=8).digest()


def review_order(rows: Iterable[Row], audits: Sequence[Audit]) -> list[str]:
    """The latest audit's episodes, or without an audit all that are scored, shuffled."""
    scored = {row.id for row in rows if row.correct is not None}
    if not (latest := latest_audit(audits)):
        return sorted(scored, key=lambda episode: _lot(0, "order", episode))
    return [draw.episode_id for draw in latest.draws if draw.episode_id in scored]
