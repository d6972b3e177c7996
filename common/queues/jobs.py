"""A job: one pool's work on one episode, held under a lease. Every write carries the lease's token."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from common.records.episodes import Episode, Step, Verdict
from common.records.explanations import Explanation
from common.records.journal import Journal
from common.records.runs import Run
from common.records.status import JobStatus, Pool, Shortage, WaitKind
from common.records.summaries import Summary
from common.records.tasks import DataFile
from common.store.packing import VERDICTS, pack, pack_explanation, unpack
from common.store.redis_store import Store
from common.store.storage.base import StorageUnavailable
from common.store.storage.results import Part, is_large
from common.store.storage.schedule import schedule

T = TypeVar("T")

_STORAGE_SECONDS = 20
_MOVE_AFTER_SECONDS = 3


@dataclass(eq=False)
class Wait:
    """What a job waits for. Whoever waits may change it meanwhile."""

    kind: WaitKind = "other"
    words: str = "the worker"
    since: float = field(default_factory=time.monotonic)


class HandBack(Exception):
    """The job cannot go on here and now, through no fault of its own. It returns to its queue."""


class Decline(HandBack):
    """As HandBack, and this worker leaves the run alone for a while. The message says why."""


@dataclass(kw_only=True, eq=False)
class Job:
    store: Store
    token: str
    run: Run
    revision: str = ""
    """Of `run`, which is read again when its rates may have changed."""
    episode_id: str = ""
    task_json: bytes = b""
    """A Task for grading and explaining, a Brief for the rest."""
    record: bytes | None = None
    """The stored transcript, in the grading pool."""
    journal: Journal = field(default_factory=Journal)
    isolated: bool = False
    """Workers have died holding it, and it has made no progress since."""
    leaving: bool = False
    """It is to be handed back as soon as it is not `paying`."""
    paying: set[asyncio.Task[Any] | None] = field(default_factory=set)
    """The tasks whose calls are under way."""
    ended: bool = False
    """Its result or its failure is stored."""
    take_lease: Callable[[], Awaitable[object]] | None = None
    """A command's job has this. No other job competes for its lease, so it can take a lost one again."""
    _unsaved: bool = False
    _waits: list[Wait] = field(default_factory=lambda: [Wait()])

    @contextmanager
    def waiting_for(self, kind: WaitKind, words: str) -> Iterator[Wait]:
        wait = Wait(kind, words)
        self._waits.append(wait)
        try:
            yield wait
        finally:
            self._waits.remove(wait)

    @contextmanager
    def paying_for_a_call(self) -> Iterator[None]:
        """A pause or a shutdown lets this finish, so that a reply that was paid for is recorded."""
        self.paying.add(task := asyncio.current_task())
        try:
            yield
        finally:
            self.paying.discard(task)

    def status(self) -> JobStatus:
        wait = self._waits[-1]
        seconds = round(time.monotonic() - wait.since, 1)
        return JobStatus(
            run=self.run.name,
            episode=self.episode_id,
            waiting_for=wait.words,
            wait_kind=wait.kind,
            seconds=seconds,
        )

    async def transcript(self) -> Episode:
        assert self.record, "grading is queued with its transcript"
        return unpack(await self.store.results.load(self.run.name, self.record))

    async def save_step(self, step: Step, figures: Mapping[str, bytes] | None = None) -> None:
        self.journal.steps[step.index] = step
        fields = {f"step:{step.index}": step.model_dump_json(exclude_defaults=True)}
        await self._record({"fields": fields, "progress": True}, figures)
        self.isolated = False

    async def save_outputs(self, outputs: Mapping[DataFile, bytes]) -> None:
        """They are stored as figures are, under their hashes."""
        for file, content in outputs.items():
            await self._record({"fields": {}}, {file.sha256: content})

    async def _record(self, arguments: Mapping[str, object], figures: Mapping[str, bytes] | None) -> None:
        if figures:
            figures = await self._save(self.store.results.save_figures(self.run.name, figures), figures)
        blobs = (part for figure in (figures or {}).items() for part in figure)
        await self._write("record", {**arguments, "forget": ()}, *blobs)
        await self._move_later()

    async def start_again(self) -> None:
        """Forget the steps. The replies stay, and serve again where the requests are the same."""
        forget = [f"step:{index}" for index in self.journal.steps]
        self.journal.forgotten += self.journal.steps.values()
        self.journal.steps.clear()
        self.journal.restarts += 1
        await self._write("record", {"fields": {"restarts": str(self.journal.restarts)}, "forget": forget})

    async def save_transcript(self, episode: Episode, *, verify: bool = False) -> None:
        await self._end_with({"verify": verify}, "episodes", pack(episode))

    async def save_grading(self, episode: Episode) -> None:
        summary = Summary.of(episode).pack()
        arguments = {"status": episode.status, "error": episode.error, "summary": summary}
        await self._end_with(arguments, "episodes", pack(episode))

    async def save_verdicts(self, verdicts: dict[int, Verdict], error: str | None = None) -> None:
        await self._end_with({"error": error}, "verdicts", VERDICTS.dump_json(verdicts))

    async def save_explanation(self, explanation: Explanation | None, error: str | None = None) -> None:
        """Unlike `fail`, an error here ends the journal, so that another try gets other replies."""
        if explanation:
            await self._end_with({}, "explanations", pack_explanation(explanation).encode())
        else:
            await self._end({"error": error and error[:300]})

    async def fail(self, error: str) -> None:
        await self._end({"how": "fail", "error": error[:2000]})

    async def hand_back(self) -> None:
        await self.store.connection.script("finish", {"token": self.token, "how": "hand_back"})

    async def _save(self, saving: Awaitable[T], unsaved: T) -> T:
        """What the storage does not take stays in Redis for now, so that no paid work waits or is redone."""
        try:
            with self.waiting_for("other", "the storage"):
                async with asyncio.timeout(_STORAGE_SECONDS):
                    return await saving
        except (StorageUnavailable, TimeoutError):
            self._unsaved = True
            return unsaved

    async def _end_with(self, arguments: Mapping[str, object], part: Part, record: bytes) -> None:
        if is_large(part, self.episode_id, record):
            record = await self._save(self.store.results.save(self.run.name, record), record)
        await self._end(arguments, record)
        await self._move_later()

    async def _move_later(self) -> None:
        """Only after the write to Redis, which an earlier cleanup would miss."""
        if self._unsaved:
            self._unsaved = False
            await schedule(self.store.connection, "run", self.run.name, _MOVE_AFTER_SECONDS)

    async def _end(self, arguments: Mapping[str, object], *blobs: bytes) -> None:
        stored = await self.store.connection.script("finish", {"token": self.token, **arguments}, *blobs)
        self.ended = bool(stored)

    async def _write(self, script: str, arguments: Mapping[str, object], *blobs: bytes | str) -> None:
        if not await self.store.connection.script(script, {"token": self.token, **arguments}, *blobs):
            raise HandBack


class Handler(Protocol):
    """What one pool does with its jobs."""

    pool: Pool

    def models_of(self, run: Run) -> list[str]:
        """The aliases that this pool calls."""

    async def preflight(self, run: Run | None) -> None:
        """Raise InputError for what would fail in every job of the run, or with no run, of this worker."""

    async def decline_reason(self, run: Run) -> str | None:
        """Why this worker cannot serve the run."""

    def shortage(self) -> Shortage | None:
        """Why the machine can start no more jobs now."""

    def throttled(self, run: Run) -> bool:
        """Whether more of this run's jobs would only wait for its rate limit."""

    async def handle(self, job: Job) -> None: ...
