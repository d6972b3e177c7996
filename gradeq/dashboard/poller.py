"""The one poll of Redis that all clients share."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import orjson
from aiohttp import web

from common.errors import GradeqError, StoreUnavailable
from common.queues.status import cluster_status
from common.records.base import digest
from common.records.status import ClusterStatus, RunStatus
from common.store.feed import Feed, RunVersion, run_version
from common.store.redis_store import NoSuchRun, Store
from gradeq.dashboard.all_runs import AllRuns
from gradeq.dashboard.cached import Cached
from gradeq.dashboard.channel import Channel, event
from gradeq.dashboard.run_index import Indexes
from gradeq.monitor.rates import RateHistory

log = logging.getLogger("gradeq")

Runs = tuple[RunStatus, ...]

_ANSWER_SECONDS = 5
_READ_AHEAD = 3
"""How many of the newest runs are indexed before anyone asks."""


def version(run: RunStatus, seen: RunVersion | None) -> str:
    """Changes with anything that is stored of the run, the steps of running episodes aside."""
    return digest(run.model_dump(), repr(seen))[:12]


class Poller:
    def __init__(self, store: Store) -> None:
        self.store, self.rates, self.indexes = store, RateHistory(), Indexes(store)
        self.pages, self.reviewers, self.scripts = Channel(), Channel(), Channel()
        self.outage: str | None = None
        self._writes = 0
        self._status = Cached(self._poll, lambda: (int(time.monotonic() * 5), self._writes), rest=0)
        self._versions: dict[str, str] = {}
        self._feed = Feed(store)
        self._last: ClusterStatus | None = None
        self._stamp, self._active = b"", False
        self._written: tuple[Runs, orjson.Fragment] = (), orjson.Fragment(b"[]")
        self.all_runs = AllRuns(store, self.indexes, lambda: self._stamp)
        self._done_for: dict[str, object] = {}
        """The runs as they were when each piece of work last followed them."""

    async def cluster(self, *, exact: bool = False) -> ClusterStatus:
        self._writes += exact
        if self.outage:
            raise StoreUnavailable(self.outage)
        return await (self._status.fresh() if exact else self._status.recent())

    async def run(self, name: str, *, exact: bool = False) -> tuple[ClusterStatus, RunStatus]:
        cluster = await self.cluster(exact=exact)
        if found := next((run for run in cluster.runs if run.name == name), None):
            return cluster, found
        if not exact:
            return await self.run(name, exact=True)
        await self.store.run(name)
        raise NoSuchRun(f"Run {name} is being made or deleted.")

    async def version(self, run: RunStatus) -> str:
        return version(run, await run_version(self.store, run.name))

    def page_event(self) -> bytes:
        return event("beat", {"trouble": self.outage, "versions": self._versions})

    def reviewer_event(self) -> bytes:
        return event("beat", {"trouble": self.outage and "Redis does not answer.", "versions": {}})

    async def script_event(self) -> bytes:
        if self.outage:
            return event("trouble", {"message": self.outage})
        cluster = await self._status.recent()
        # The tuple stays the same only while no run is running, and then nothing else changes a run's JSON.
        if self._written[0] is not cluster.runs:
            runs = orjson.dumps([self.rates.run_json(cluster, run) for run in cluster.runs])
            self._written = cluster.runs, orjson.Fragment(runs)
        return event("status", self.rates.overview_json(cluster, self._written[1]))

    async def keep_up(self) -> None:
        """Apart, so that a large run's reading never delays the heartbeat."""
        following = (partial(self._follow, work) for work in (self._tell_episodes, self._read_ahead))
        await asyncio.gather(_each_second(self._heartbeat), *map(_each_second, following))

    async def _poll(self) -> ClusterStatus:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                self._last = cluster = await self._read_status()
        except TimeoutError:
            raise StoreUnavailable(f"Redis at {self.store.address} does not answer.") from None
        self.rates.add(cluster)
        return cluster

    async def _read_status(self) -> ClusterStatus:
        """While nothing happens to the runs they are not read again, and stay the very same tuple."""
        stamp, last = await self.store.connection.script("stamp", {}), self._last
        if last and last.runs and stamp == self._stamp and not self._active:
            with suppress(NoSuchRun):
                return (await cluster_status(self.store, last.runs[0].name)).replace(runs=last.runs)
        cluster = await cluster_status(self.store)
        self._stamp, self._active = stamp, any(run.state == "running" for run in cluster.runs)
        return cluster

    async def _on_change(self, work: Callable[[Runs], Awaitable[None]], runs: Runs) -> None:
        if self._done_for.get(work.__name__) is not runs:
            await work(runs)
            self._done_for[work.__name__] = runs

    async def _follow(self, work: Callable[[Runs], Awaitable[None]]) -> None:
        await self._status.first()
        if self._last and not self.outage:
            await self._on_change(work, self._last.runs)

    async def _read_versions(self, runs: Runs) -> None:
        self._versions = {run.name: await self.version(run) for run in runs}

    async def _heartbeat(self) -> None:
        try:
            cluster = await self._status.fresh()
            self.indexes.keep_only(run.name for run in cluster.runs)
            if self.pages:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await self._on_change(self._read_versions, cluster.runs)
            self.outage = None
        except (StoreUnavailable, TimeoutError) as error:
            self.outage = str(error) or "Redis does not answer."
        if self.pages:
            self.pages.send(self.page_event())
        self.reviewers.send(self.reviewer_event())
        if self.scripts:
            self.scripts.send(await self.script_event())

    async def _tell_episodes(self, runs: Runs) -> None:
        if not self.scripts:
            # Keep the place without reading, so that the next client misses nothing after it connects.
            self._feed = Feed(self.store)
        if finished := await self._feed.finished(run.name for run in runs):
            events = (event("episode", {"run": run, **each.model_dump()}) for run, each in finished)
            self.scripts.send(await asyncio.to_thread(b"".join, events))

    async def _read_ahead(self, runs: Runs) -> None:
        for run in runs[:_READ_AHEAD]:
            with suppress(NoSuchRun):
                index = await self.indexes.get(run.name)
                await index.accuracy.first()
                await index.calibration.first()


async def _each_second(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except GradeqError:
            pass  # The heartbeat tells everyone of a lost Redis.
        except Exception:
            log.exception("The dashboard failed to read the store, and will try again")
        await asyncio.sleep(1)


POLLER = web.AppKey("poller", Poller)
