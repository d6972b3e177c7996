"""The episodes on which reviewers differ, as the calibration sees them."""

from collections.abc import Sequence
from typing import NamedTuple

from common.batches import split
from common.records.labels import SOURCES, Consensus, Label, Source, consensus_by_episode
from gradeq.analysis.calibration import at_present_tolerance
from gradeq.analysis.rows import TaskRow
from gradeq.dashboard.run_index import RunIndex
from gradeq.review.accepted import accepted_range

OWNER = "owner"
"""The reviewer's name on a settlement that is made without a link."""


class Disagreement(NamedTuple):
    episode: str
    by: Source
    task: TaskRow
    consensus: Consensus
    history: Sequence[Label]
    """The episode's."""

    @property
    def accepted(self) -> str | None:
        return accepted_range(self.task)

    @property
    def times_settled(self) -> int:
        return sum(label.settles for label in self.history)

    @property
    def settled_by_owner(self) -> bool:
        label = self.consensus.label
        return bool(label and label.settles and label.slot.reviewer == OWNER)


def disagreements(index: RunIndex, history: Sequence[Label]) -> list[Disagreement]:
    """Settled or not. A settlement stays among them if the reviewers have since agreed on the opposite."""
    labels, _ = at_present_tolerance(history, index.task_of)
    by_episode = split(history, lambda label: label.episode_id)
    return [
        Disagreement(episode, by, task, consensus, by_episode[episode])
        for by in SOURCES
        for episode, consensus in consensus_by_episode(labels, by).items()
        if (consensus.differ or consensus.overruled) and (task := index.task_of(episode))
    ]
