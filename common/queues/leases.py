"""One worker's leases: it takes one for each episode that arq starts, and renews them with each heartbeat."""

import itertools
import os
import socket
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from common.queues.jobs import Job
from common.records.journal import Journal
from common.records.runs import Run
from common.records.status import Pool, WorkerStatus
from common.store.connection import as_dict
from common.store.migration import STORE_FORMAT
from common.store.redis_store import Store


class Leases:
    def __init__(self, store: Store, pool: Pool, seconds: float) -> None:
        self.worker = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:4]}"
        self.jobs: dict[str, Job] = {}
        """By token."""
        self._store = store
        self._arguments = {"worker": self.worker, "pool": pool, "lease_seconds": seconds}
        self._claims = itertools.count()

    async def begin(
        self, revision: str, run: Run, job_id: str, episodes: list[str]
    ) -> tuple[list[Job], bool]:
        """Lease those of an arq job's episodes that are due. Also says whether any has to wait."""
        wanted = {
            "run": run.name,
            "revision": revision,
            "job": job_id,
            "episodes": episodes,
            "claim": f"{self.worker}.{next(self._claims)}",
            "takes_isolated": not any(job.isolated for job in self.jobs.values()),
        }
        rows, waits = await self._store.connection.script("begin", self._arguments | wanted)
        jobs = [
            Job(
                store=self._store,
                token=token.decode(),
                revision=revision,
                run=run,
                episode_id=episode.decode(),
                task_json=task,
                record=stored,
                journal=Journal.parse(as_dict(journal)),
                isolated=bool(isolated),
            )
            for token, episode, isolated, task, stored, journal in rows
        ]
        self.jobs |= {job.token: job for job in jobs}
        return jobs, bool(waits)

    async def renew(self, status: WorkerStatus) -> None:
        """A job whose lease is lost, or whose run is paused, is told to leave."""
        jobs = dict(self.jobs)
        held = {"report": status.model_dump_json(), "tokens": list(jobs), "format": STORE_FORMAT}
        lost, paused = await self._store.connection.script("heartbeat", self._arguments | held)
        for token in (*lost, *paused):
            jobs[token.decode()].leaving = True

    async def sign_off(self) -> None:
        await self._store.connection.call("ZREM", "gq:heartbeats", self.worker)
        await self._store.connection.call("HDEL", "gq:workers", self.worker)


@asynccontextmanager
async def command_job(store: Store, run: Run, seconds: float) -> AsyncIterator[Job]:
    """A lease with no episode, under which a command makes calls of its own for a run that it is planning."""
    token = f"command.{uuid.uuid4().hex}"
    caps = {"cost": run.settings.max_cost, "tokens": run.settings.max_tokens_total}
    lease = {"run": run.name, "seconds": seconds, "caps": {unit: cap for unit, cap in caps.items() if cap}}
    take_lease = partial(store.connection.script, "lease", {"token": token, **lease})
    await take_lease()
    job = Job(store=store, token=token, run=run, take_lease=take_lease)
    try:
        yield job
    finally:
        job.leaving = True
        await job.hand_back()
