"""The cluster over time: depths, rates and time left, for the dashboard and for `tail`."""

from collections import deque
from typing import Any, NamedTuple

from common.records.status import POOLS, ClusterStatus, LimitStatus, Note, Pool, RunStatus
from gradeq.monitor.bottleneck import bottleneck

KEPT_SECONDS = 900
_RATE_SECONDS = 30
_SAMPLE_SECONDS = 0.9

Key = tuple[str, ...]


class Sample(NamedTuple):
    time: float
    values: dict[Key, float]


class Queue(NamedTuple):
    pool: Pool
    waiting: int
    busy: int
    slots: int
    per_minute: float | None


class LimitUse(NamedTuple):
    limit: LimitStatus
    rpm: float | None
    tpm: float | None


class RateHistory:
    def __init__(self) -> None:
        self.samples: deque[Sample] = deque()

    def add(self, cluster: ClusterStatus) -> None:
        if self.samples and 0 <= cluster.time - self.samples[-1].time < _SAMPLE_SECONDS:
            return
        values: dict[Key, float] = {
            ("run", run.name, str(run.created)): run.finished
            for run in cluster.runs
            if run.state == "running"
        }
        for pool in POOLS:
            values["waiting", pool] = sum(run.backlog[pool] for run in cluster.runs)
            values["finished", pool] = cluster.finished.get(pool, 0)
        for limit in cluster.limits:
            values |= {("requests", limit.name): limit.requests, ("tokens", limit.name): limit.tokens}
        self.samples.append(Sample(cluster.time, values))
        while self.samples[0].time < cluster.time - KEPT_SECONDS:
            self.samples.popleft()

    def series(self, *key: str) -> list[tuple[float, float]]:
        return [(sample.time, sample.values[key]) for sample in self.samples if key in sample.values]

    def per_minute(self, *key: str) -> float | None:
        """How fast a count has grown lately. None until it has been watched for a moment."""
        recent: list[Sample] = []
        for sample in reversed(self.samples):
            if key not in sample.values or sample.time < self.samples[-1].time - _RATE_SECONDS:
                break
            recent.append(sample)
        if len(recent) < 3 or (seconds := recent[0].time - recent[-1].time) <= 0:
            return None
        return max(0, recent[0].values[key] - recent[-1].values[key]) * 60 / seconds

    def seconds_left(self, run: RunStatus) -> float | None:
        rate = self.per_minute("run", run.name, str(run.created))
        return (run.total - run.finished) / rate * 60 if rate and run.state == "running" else None

    def queues(self, cluster: ClusterStatus) -> list[Queue]:
        """The verifier's only where it is in use."""
        queues = []
        for pool in POOLS:
            workers = cluster.live_workers(pool)
            waiting = sum(run.backlog[pool] for run in cluster.runs)
            busy, slots = sum(len(w.jobs) for w in workers), sum(w.slots for w in workers)
            if pool != "verifier" or waiting or slots:
                queues.append(Queue(pool, waiting, busy, slots, self.per_minute("finished", pool)))
        return queues

    def limits(self, cluster: ClusterStatus) -> list[LimitUse]:
        """Those with a known limit or in use. A store keeps every endpoint that it has ever called."""
        uses = (
            LimitUse(limit, self.per_minute("requests", limit.name), self.per_minute("tokens", limit.name))
            for limit in cluster.limits
        )
        return [
            it
            for it in uses
            if it.rpm or it.limit.in_flight or it.limit.rpm or it.limit.tpm or it.limit.refused
        ]

    def run_json(self, cluster: ClusterStatus, run: RunStatus) -> dict[str, Any]:
        return run.model_dump() | {
            "obstacles": cluster.blockers(run),
            "seconds_left": self.seconds_left(run),
        }

    def overview_json(self, cluster: ClusterStatus, runs: object = None) -> dict[str, Any]:
        """`runs` takes the place of the runs' JSON, for a caller that has kept it."""
        return cluster.model_dump(exclude={"runs": True, "workers": {"__all__": {"jobs"}}}) | {
            "runs": runs or [self.run_json(cluster, run) for run in cluster.runs],
            "queues": [queue._asdict() for queue in self.queues(cluster)],
            "bottleneck": bottleneck(cluster)._asdict(),
        }


def latest_notes(cluster: ClusterStatus) -> list[Note]:
    """Of the runs in view. A failed call is noted again if it fails its episode, so repeats are left out."""
    names = {run.name for run in cluster.runs}
    notes: dict[tuple[str, ...], Note] = {}
    for note in cluster.notes:
        if note.run in names:
            notes.setdefault((note.run, note.episode, note.message), note)
    return list(notes.values())


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def result(status: str, correct: bool | None) -> str:
    """An episode in one word."""
    if status != "graded" or correct is None:
        return status
    return "correct" if correct else "wrong"
