"""One worker process, from its start to its last hand-back."""

import asyncio
import gc
import os
import signal
import sys
from contextlib import AsyncExitStack

from common.errors import GradeqError
from common.model.client import ModelClient
from common.model.preflight import check_models
from common.queues.jobs import Handler
from common.queues.storage_guard import StorageGuard
from common.queues.worker import PoolWorker
from common.records.runs import SandboxInfo
from common.records.settings import WorkerSettings
from common.records.status import Pool
from common.store.cleanup import do_what_is_due
from common.store.redis_store import Store
from gradeq.connect import LONG_TIMEOUT, connect, file_cache, sessions_folder
from gradeq.console.terminal import say, warn
from gradeq.runner.local_workers import Assignment

_CLEAN_EVERY = 3


async def serve(
    pool: Pool, settings: WorkerSettings, redis: str | None, assignment: Assignment | None
) -> None:
    """A worker with an assignment serves that run alone, and ends when its stdin does."""
    only = assignment.run.name if assignment else None
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(connect(redis, LONG_TIMEOUT))
        # A job that cannot reach the storage goes back to its queue, and frees its slot for other runs.
        store.locations.wait_seconds = 0
        client = ModelClient(settings)
        stack.push_async_callback(client.aclose)
        handler = await _handler(pool, settings, store, client, stack)
        if assignment is None:
            await handler.preflight(None)
        elif assignment.check:
            # The agent worker checks for the whole run, before anything is queued.
            run = assignment.run
            aliases = run.aliases(but="explainer") if pool == "agent" else handler.models_of(run)
            await check_models(store, client, run, aliases)
            await handler.preflight(run)
        worker = PoolWorker(store, StorageGuard(store, handler), settings, only)
        _stop_on_signals(worker, settings, with_stdin=only is not None)
        if only is None:
            for risk in await store.risks():
                warn(risk)
            say(f"The {pool} worker {worker.id} is ready, with {settings.concurrency} slots.")
        # Start-up is over: from here on, cycles should not pile up between collections.
        gc.freeze()
        gc.set_threshold(5000, 5, 5)
        stack.callback(asyncio.create_task(_keep_cleaning(store)).cancel)
        await worker.serve()


async def _keep_cleaning(store: Store) -> None:
    cache = file_cache(store)
    while True:
        try:
            await cache.prune()
            await do_what_is_due(store)
        except (GradeqError, OSError) as error:
            warn(f"Cleaning up will be tried again. {error}")
        await asyncio.sleep(_CLEAN_EVERY)


async def _handler(
    pool: Pool, settings: WorkerSettings, store: Store, models: ModelClient, stack: AsyncExitStack
) -> Handler:
    if pool == "grading":
        from gradeq.runner.graders import grader_sandbox
        from grading.worker import GradingHandler

        own = await stack.enter_async_context(grader_sandbox(settings))
        return GradingHandler(store, models, own, file_cache(store))

    from workers.agents.worker import AgentHandler
    from workers.explainer.worker import ExplainingHandler
    from workers.sandbox import Sandbox

    sandbox = await stack.enter_async_context(Sandbox.start(settings, sessions_folder()))
    sandbox.hide(await store.locations.folders())
    if warning := confinement_warning(sandbox.info):
        warn(warning)
    handler = AgentHandler if pool == "agent" else ExplainingHandler
    return handler(store, models, sandbox, file_cache(store), settings)


def confinement_warning(info: SandboxInfo) -> str | None:
    if info.confinement == "none":
        return "Agent code runs unconfined: it can read your files and the truths, and use the network."
    return f"Agent code is only partly confined: {'; '.join(info.gaps)}" if info.gaps else None


def _stop_on_signals(worker: PoolWorker, settings: WorkerSettings, *, with_stdin: bool) -> None:
    loop = asyncio.get_running_loop()

    def stop(drain_seconds: float) -> None:
        worker.stop(drain_seconds)
        # Whoever asks twice will not wait. The leases expire, and other workers go on.
        loop.add_signal_handler(signal.SIGINT, os._exit, 130)

    def on_stdin() -> None:
        loop.remove_reader(sys.stdin)
        worker.stop(0)

    loop.add_signal_handler(signal.SIGTERM, stop, settings.drain_seconds)
    loop.add_signal_handler(signal.SIGINT, stop, 0)
    if with_stdin:
        loop.add_reader(sys.stdin, on_stdin)
