"""The rules of a run's history of labels, whether they come from a sheet or from the dashboard."""

import time
from collections.abc import Iterable

from common.records.labels import Label, Source, consensus_by_episode, current_labels


def next_time(history: Iterable[Label]) -> float:
    """A label must come after those that it replaces, even if another machine's clock ran ahead."""
    return max([time.time(), *(label.time + 0.001 for label in history)])


def disputes(history: Iterable[Label], by: Source) -> dict[str, list[Label]]:
    """What reviewers said where they differ, whether or not it has been settled since."""
    agreed = consensus_by_episode(history, by)
    return {episode: each.said for episode, each in agreed.items() if each.differ}


def changes(labels: Iterable[Label], history: Iterable[Label]) -> list[Label]:
    """Those that say something new, so that importing a sheet twice adds nothing."""
    said = {(each.episode_id, each.by, each.reviewer): each for each in current_labels(history)}

    def is_new(label: Label) -> bool:
        earlier = said.get((label.episode_id, label.by, label.reviewer))
        return label != earlier.replace(time=label.time) if earlier else label.correct is not None

    return list(filter(is_new, labels))
