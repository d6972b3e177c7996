"""What reviewers say of episodes, and the random samples that they are asked to read."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, NamedTuple

from common.batches import split
from common.records.base import Record

Source = Literal["person", "model"]
SOURCES: tuple[Source, ...] = ("person", "model")


def name_key(name: str) -> str:
    """Names that differ only in case, spacing or Unicode form are one reviewer's."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Slot(NamedTuple):
    """A reviewer has one label on an answer or a step, and apart from it one settlement."""

    episode_id: str
    step: int | None
    by: Source
    reviewer: str
    settles: bool


class Label(Record):
    """One entry in an append-only history. The last entry in each `Slot` stands, unless it is undone."""

    episode_id: str
    reviewer: str
    by: Source
    correct: bool | None
    """None withdraws the reviewer's label."""
    answer: str | None = None
    """The answer that the reviewer read."""
    rtol: float
    """The tolerance in force."""
    snippet_verdict: bool | None = None
    note: str = ""
    settles: bool = False
    """It decides a disagreement between reviewers."""
    step: int | None = None
    """Set where the label is about one step, not about the final answer."""
    score: float | None = None
    """A step's score, on the verifier's scale."""
    time: float
    blind: bool = True
    """False where the reviewer is known to have seen the episode's grades first."""
    undo: bool = False
    """It takes back the last entry in its slot, and repeats what stands again."""
    version: int = 1
    """A label of version 1 also ends its reviewer's settlement. One of version 2 leaves it standing."""

    @property
    def verdict(self) -> bool | float | None:
        return self.correct if self.step is None else self.score

    @property
    def slot(self) -> Slot:
        return Slot(self.episode_id, self.step, self.by, name_key(self.reviewer), self.settles)


def current_labels(history: Iterable[Label], *, steps: bool = False) -> list[Label]:
    """The labels and settlements that stand on final answers, or on steps, oldest first."""
    entries: dict[Slot, list[tuple[int, Label]]] = defaultdict(list)
    for place, label in enumerate(sorted(history, key=attrgetter("time"))):
        if (label.step is not None) != steps:
            continue
        slot = label.slot
        if label.undo:
            del entries[slot][-1:]
        else:
            entries[slot].append((place, label))
            if label.version == 1 and not label.settles:
                entries.pop(slot._replace(settles=True), None)
    last = sorted(own[-1] for own in entries.values() if own)
    return [label for _, label in last if label.verdict is not None]


def spellings(names: Iterable[str]) -> dict[str, str]:
    """The first spelling of each reviewer's name, by `name_key`."""
    return {name_key(name): name for name in reversed(dict.fromkeys(names))}


class Consensus(NamedTuple):
    """What the labels on one answer or step come to."""

    label: Label | None
    """The last that settles, else the last of a majority. None while no verdict has one."""
    said: list[Label]
    """The reviewers' own labels, which no settlement changes."""

    @property
    def differ(self) -> bool:
        return len({label.verdict for label in self.said}) > 1

    @property
    def settled(self) -> bool:
        return bool(self.label and self.label.settles)

    @property
    def overruled(self) -> bool:
        """Whether a reviewer's own label lost, to a settlement or to a majority."""
        return any(self.label and self.label.verdict != each.verdict for each in self.said)

    @property
    def disputed(self) -> bool:
        return self.differ and not self.settled

    @property
    def blind(self) -> bool:
        """Whether all the labels that decide were given blind."""
        return all(each.blind for each in ([self.label] if self.label and self.settled else self.said))


def consensus(labels: list[Label]) -> Consensus:
    """From the standing labels of one source on one answer or step."""
    said = [label for label in labels if not label.settles]
    verdicts = [label.verdict for label in said]
    majority = [label for label in said if 2 * verdicts.count(label.verdict) > len(said)]
    deciding = [label for label in labels if label.settles] or majority
    return Consensus(deciding[-1] if deciding else None, said)


def consensus_by_episode(history: Iterable[Label], by: Source) -> dict[str, Consensus]:
    """On final answers, by episode. People and models are asked apart, and never outvote each other."""
    by_episode = split(current_labels(label for label in history if label.by == by), attrgetter("episode_id"))
    return {episode: consensus(labels) for episode, labels in by_episode.items()}


class Draw(Record):
    episode_id: str
    stratum: str
    probability: float


class Audit(Record):
    """A stratified random sample of a run's graded episodes, in the order to review them."""

    id: str
    seed: int
    time: float
    strata: dict[str, int]
    """How many episodes each stratum held when the sample was drawn."""
    draws: tuple[Draw, ...]
    carried: int = 0
    """How many of the draws are here only because a smaller audit had them."""

    @property
    def size(self) -> int:
        return len(self.draws) - self.carried

    @property
    def episodes(self) -> set[str]:
        return {draw.episode_id for draw in self.draws}
