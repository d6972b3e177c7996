"""A view of the cluster at one moment."""

import shlex
from typing import Literal, NamedTuple, get_args

from pydantic import Field, computed_field

from common.records.base import Record
from common.records.episodes import FINISHED, UNFINISHED, Status, Usage, total_usage
from common.wording import counted

Pool = Literal["agent", "grading", "verifier"]
POOLS: tuple[Pool, ...] = get_args(Pool)

_SILENT_AFTER = 10
BY_REQUEST = "by request."
"""The reason for a pause that a person asked for."""
_AT_CAP = "the next call could pass the cap"
"""How caps.lua begins its reason for a pause."""


WaitKind = Literal["rate_limit", "max_concurrency", "spending_cap", "retry", "model", "code", "other"]
LIMITS: dict[WaitKind, str] = {
    "rate_limit": "the rate limit",
    "max_concurrency": "max_concurrency",
    "spending_cap": "the spending cap",
}
ENOUGH_WAITERS = 4
"""A worker claims no more of a run once this many of its jobs wait for a limit."""
ShortageKind = Literal["store", "cpu", "machine"]


class Shortage(NamedTuple):
    """Why a worker claims nothing more although it has free slots."""

    kind: ShortageKind
    message: str


class JobStatus(Record):
    run: str
    episode: str
    waiting_for: str
    wait_kind: WaitKind = "other"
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
    """The message of its shortage."""
    shortage: ShortageKind | None = None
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
    concurrency: int = 0
    """How many calls the server takes at once, as learned from its latency. 0 is no known limit."""


class Note(Record):
    time: float
    run: str
    episode: str
    message: str


def resume_arguments(run: str) -> list[str]:
    return ["resume", run, "--start-workers"]


class RunStatus(Record):
    name: str
    created: float
    counts: dict[Status, int]
    backlog: dict[Pool, int]
    verifying: int
    unverified: int
    """Episodes on which the verifier failed."""
    explaining: int = 0
    unexplained: int = 0
    """Episodes on which the explaining model failed."""
    paused: str | None
    """The reason."""
    damaged: bool = False
    """Redis has lost a part of it, which `paused` names."""
    usage: dict[str, Usage]
    unconfirmed: Usage
    """The estimate for calls whose outcome never came back. It counts toward the caps."""
    max_cost: float | None
    max_tokens_total: int | None
    graded_cost: float
    """Of the graded episodes alone."""
    restart: tuple[str, ...] = Field(default=(), exclude=True)
    """The arguments of the command that gives it workers again, if whoever queued it left them."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def finished(self) -> int:
        return sum(self.counts[status] for status in FINISHED)

    @property
    def failed(self) -> int:
        """On our side or the provider's."""
        return self.counts["error"] + self.counts["ungraded"]

    @property
    def complete(self) -> bool:
        return self.state == "done" and not self.failed and not self.unverified

    @property
    def at_cap(self) -> bool:
        return self.state == "paused" and str(self.paused).startswith(_AT_CAP)

    @property
    def restart_command(self) -> str:
        """It lifts a pause, and starts every worker that the run needs."""
        return shlex.join(["gradeq", *(self.restart or resume_arguments(self.name))])

    @property
    def shown_state(self) -> str:
        """For people, who take `done` to mean that nothing is missing."""
        return "incomplete" if self.state == "done" and not self.complete else self.state

    @property
    def shortfall(self) -> str | None:
        """What the accuracy of a run that has stopped leaves out."""
        if self.state == "running" or self.counts["graded"] == self.total:
            return None
        missing = {
            "in error": self.failed,
            "cancelled": self.counts["cancelled"],
            "unfinished": self.total - self.finished,
        }
        causes = ", ".join(f"{count:,} {cause}" for cause, count in missing.items() if count)
        return f"{self.counts['graded']:,} of {counted(self.total, 'episode')} graded, {causes}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["running", "paused", "cancelled", "done"]:
        unfinished = self.verifying or self.explaining or any(self.counts[status] for status in UNFINISHED)
        if self.damaged or unfinished:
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
    runs: tuple[RunStatus, ...] = ()
    workers: tuple[WorkerStatus, ...] = ()
    limits: tuple[LimitStatus, ...] = ()
    finished: dict[str, int] = Field(default_factory=lambda: dict.fromkeys(map(str, POOLS), 0))
    """Jobs that each pool has ended since the store began."""
    notes: tuple[Note, ...] = ()
    """The latest errors and pauses, newest first."""

    def live_workers(self, pool: Pool) -> list[WorkerStatus]:
        return [worker for worker in self.workers if worker.pool == pool and worker.alive]

    def workers_for(self, run: str, pool: Pool) -> list[WorkerStatus]:
        return [worker for worker in self.live_workers(pool) if worker.only in (None, run)]

    def has_standing_worker(self, pool: Pool) -> bool:
        """One that no command started for a run of its own."""
        return any(worker.only is None for worker in self.live_workers(pool))

    def unserved(self, run: RunStatus) -> list[Pool]:
        """The pools in which the run has work waiting, and no worker."""
        return [pool for pool in POOLS if run.backlog[pool] and not self.workers_for(run.name, pool)]

    def blockers(self, run: RunStatus) -> list[str]:
        """Why the run's waiting work is not being taken, in words."""
        if run.state != "running":
            return []
        found = [f"The {pool} queue has no worker." for pool in self.unserved(run)]
        if found:
            found[-1] += f" This starts all that the run needs: `{run.restart_command}`"
        for pool in POOLS:
            workers = self.workers_for(run.name, pool)
            reasons = [w.declined.get(run.name) or (None if w.jobs else w.held_back) for w in workers]
            if run.backlog[pool] and workers and all(reasons):
                found.append(f"No {pool} worker takes this run: {reasons[0]}")
        return found
