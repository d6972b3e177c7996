"""The rules of a run's history of labels, whether they come from a sheet or from the dashboard."""

import time
from collections.abc import Collection, Iterable, Sequence

from common.records.labels import Label, current_labels, name_key, spellings
from common.store.reviewing import Sight, SnippetVerdict, sight
from gradeq.analysis.calibration import present_labels
from gradeq.analysis.data import RunData

NOTHING_SAID = {"correct": None, "answer": None, "snippet_verdict": None, "note": "", "score": None}
_COMPARED = {"correct", "answer", "rtol", "snippet_verdict", "note"}


def next_time(history: Iterable[Label | SnippetVerdict]) -> float:
    """A label must come after those that it replaces, even if another machine's clock ran ahead."""
    return max([time.time(), *(label.time + 0.001 for label in history)])


def entries(labels: Sequence[Label], history: Sequence[Label], seen: Collection[Sight]) -> list[Label]:
    """New labels as the history takes them. Who has seen an episode's grades is never blind to it again."""
    names = spellings(label.reviewer for label in (*history, *labels))
    seen = {*seen, *(sight(label.slot) for label in history if not label.blind)}
    now = next_time(history)
    return [
        label.replace(
            reviewer=names[name_key(label.reviewer)],
            blind=label.blind and sight(label.slot) not in seen,
            time=now,
            version=2,
        )
        for label in labels
    ]


def undoing(label: Label, history: Sequence[Label]) -> list[Label]:
    """The entries that take back a standing label, and the scores of steps that were saved with it."""
    marks = {"undo": True, "time": next_time(history), "version": 2}
    history = [each for each in history if each.episode_id == label.episode_id]
    saved = [
        each for each in history if (each.slot._replace(step=None), each.time) == (label.slot, label.time)
    ]
    undone = [each.replace(**NOTHING_SAID | marks) for each in saved]
    after = [*history, *undone]
    earlier = {each.slot: each for steps in (False, True) for each in current_labels(after, steps=steps)}
    return [earlier.get(each.slot, each).replace(**marks) for each in undone]


def changes(labels: Sequence[Label], data: RunData) -> list[Label]:
    """Those that say something new, so that importing a sheet twice adds nothing.

    Withdrawing a label also withdraws its reviewer's settlement, which would otherwise go on deciding.
    """
    standing = {each.slot: each for each in current_labels(data.labels)}
    counting = {each.slot for each in present_labels(data)[0]}
    settlements = (label.replace(settles=True) for label in labels if label.correct is None)
    meant = {each.slot: each for each in (*settlements, *labels)}

    def is_new(label: Label) -> bool:
        if not (earlier := standing.get(label.slot)):
            return label.correct is not None
        return (
            label.slot not in counting
            or label.model_dump(include=_COMPARED) != earlier.model_dump(include=_COMPARED)
            or label.blind < earlier.blind
        )

    return list(filter(is_new, meant.values()))
