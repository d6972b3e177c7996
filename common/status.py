"""A view of the cluster at one moment."""

from typing import Any, Literal, get_args

from pydantic import Field, computed_field

from common.connection import as_dict
from common.episodes import FINISHED, UNFINISHED, Status, Usage, total_usage
from common.records import Record
from common.store import Store, usage_by_role

Pool = Literal["agent", "grading", "verifier"]
POOLS: tuple[Pool, ...] = get_args(Pool)

_SILENT_AFTER = 10


class JobStatus(Record):
    run: str
    episode: str
    waiting_for: str
    seconds: float
    """Since it began to wait for that."""


class WorkerStatus(Record):
    id: str
    pid: int
    pool: Pool
    slots: int
    jobs: tuple[JobStatus, ...] = ()
    declined: dict[str, str] = Field(default_factory=dict)
    """Why it takes no work from a run, by run."""
    held_back: str | None = None
    """Why it claims nothing more although it has free slots."""
    only: str | None = None
    """The one run that it serves, if a command started it for that run."""
    draining: bool = False
    memory_mb: float = 0
    seen: float = 0
    """Seconds since its last heartbeat."""

    @property
    def alive(self) -> bool:
        return self.seen < _SILENT_AFTER


class LimitStatus(Record):
    """One endpoint and model. Counts are since the store began; a rate of 0 is no known limit."""

    name: str
    rpm: float = 0
    tpm: float = 0
    requests: int = 0
    tokens: int = 0
    refused: int = 0
    in_flight: int = 0


class Note(Record):
    time: float
    run: str
    episode: str
    message: str


class RunStatus(Record):
    name: str
    created: float
    counts: dict[Status, int]
    backlog: dict[Pool, int]
    verifying: int
    unverified: int
    """Episodes on which the verifier failed."""
    paused: str | None
    """The reason."""
    usage: dict[str, Usage]
    unconfirmed: Usage
    """The estimate for calls whose outcome never came back. It counts toward the caps."""
    max_cost: float | None
    max_tokens_total: int | None
    graded_cost: float
    """Of the graded episodes alone."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def finished(self) -> int:
        return sum(self.counts[status] for status in FINISHED)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["running", "paused", "cancelled", "done"]:
        if self.verifying or any(self.counts[status] for status in UNFINISHED):
            return "paused" if self.paused else "running"
        return "cancelled" if self.counts["cancelled"] else "done"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def spent(self) -> Usage:
        return total_usage(self.usage.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def projected_cost(self) -> float | None:
        """What the whole run will cost if the rest costs what the graded episodes did."""
        if self.spent.cost is None or not self.counts["graded"]:
            return None
        expected = self.graded_cost / self.counts["graded"] * (self.total - self.counts["cancelled"])
        return max(self.spent.cost, expected)


class ClusterStatus(Record):
    time: float
    runs: tuple[RunStatus, ...]
    workers: tuple[WorkerStatus, ...]
    limits: tuple[LimitStatus, ...]
    finished: dict[str, int]
    """Jobs that each pool has ended since the store began."""
    notes: tuple[Note, ...]
    """The latest errors and pauses, newest first."""

    def live_workers(self, pool: Pool) -> list[WorkerStatus]:
        return [worker for worker in self.workers if worker.pool == pool and worker.alive]

    def workers_for(self, run: str, pool: Pool) -> list[WorkerStatus]:
        return [worker for worker in self.live_workers(pool) if worker.only in (None, run)]

    def obstacles(self, run: RunStatus) -> list[str]:
        """Why the run's waiting work is not being taken, in words."""
        found = []
        for pool in POOLS if run.state == "running" else ():
            workers = self.workers_for(run.name, pool)
            reasons = [w.declined.get(run.name) or (None if w.jobs else w.held_back) for w in workers]
            if run.backlog[pool] and not workers:
                found.append(f"The {pool} queue has no worker. Start one with `gradeq worker {pool}`.")
            elif run.backlog[pool] and all(reasons):
                found.append(f"No {pool} worker takes this run: {reasons[0]}")
        return found


async def cluster_status(store: Store, run: str | None = None) -> ClusterStatus:
    now, runs, workers, limits, finished, notes = await store.connection.script(
        "status", {"runs": run and [run]}
    )
    if run and not runs[0][1]:
        await store.run(run)
    return ClusterStatus(
        time=float(now),
        runs=tuple(_run_status(*row) for row in runs if row[1]),
        workers=tuple(
            WorkerStatus.model_validate_json(report).replace(seen=max(0, float(now) - float(beat)))
            for report, beat in sorted(workers)
        ),
        limits=tuple(
            LimitStatus.model_validate({**as_dict(fields), "name": name.decode(), "in_flight": calls})
            for name, fields, calls in sorted(limits)
        ),
        finished={pool: int(count) for pool, count in as_dict(finished).items()},
        notes=tuple(Note(time=int(at.split(b"-")[0]) / 1000, **as_dict(fields)) for at, fields in notes),
    )


def _run_status(
    name: bytes, fields: Any, counts: Any, backlog: list[int], verifying: int, failed: int
) -> RunStatus:
    meta, found = as_dict(fields), as_dict(counts)
    return RunStatus(
        name=name.decode(),
        created=float(meta.get("created", 0)),
        counts={status: int(found.get(status, 0)) for status in (*UNFINISHED, *FINISHED)},
        backlog=dict(zip(POOLS, backlog, strict=True)),
        verifying=verifying,
        unverified=failed,
        paused=meta.get("paused"),
        usage=usage_by_role(meta),
        unconfirmed=Usage(
            prompt=round(float(meta.get("unconfirmed_tokens", 0))),
            cost=round(float(meta.get("unconfirmed_cost", 0)), 9) or None,
        ),
        max_cost=float(meta["max_cost"]) if meta.get("max_cost") else None,
        max_tokens_total=int(meta["max_tokens"]) if meta.get("max_tokens") else None,
        graded_cost=float(meta.get("graded_cost", 0)),
    )
