"""Add episodes to a run, and pause, resume, cancel and retry it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import orjson

from common.batches import batches
from common.errors import InputError
from common.records.episodes import FINISHED, UNFINISHED, Episode, Status
from common.records.explanations import JOB_SUFFIX
from common.records.runs import Run
from common.records.status import BY_REQUEST
from common.records.tasks import Task
from common.store.connection import run_key
from common.store.locks import run_lock
from common.store.redis_store import Store

_CANCELLING = "it is being cancelled. If that was interrupted, cancel it again."
_REGRADING = "it is about to be regraded. If that was interrupted, give `gradeq regrade` again."


async def pause(store: Store, name: str, reason: str = BY_REQUEST) -> None:
    """Replies that are on their way are recorded; then the run's episodes give up their slots."""
    await store.connection.script("pause", {"run": name, "reason": reason})


async def resume(store: Store, run: Run) -> None:
    """Go on, under the rates and caps that `run` now has. The caller has read it under the run's lock."""
    await store.save_run(run)
    await _lift_pause(store, run.name)


async def save_restart(store: Store, name: str, arguments: Sequence[str]) -> None:
    """The command is only ever shown, so no job sets a worker's settings by it. The caller holds the lock."""
    await store.connection.call("HSET", run_key(name, "meta"), "restart", orjson.dumps(arguments))


async def _lift_pause(store: Store, name: str) -> None:
    await store.connection.script("set_pause", {"run": name})


async def cancel(store: Store, name: str) -> int:
    """Cancel every unfinished episode. Each keeps its steps so far."""
    # The spending stops at once, even if the lock takes a while.
    await pause(store, name, _CANCELLING)
    total, more = 0, True
    async with run_lock(store, name):
        await pause(store, name, _CANCELLING)
        while more:
            count, more = await store.connection.script("cancel", {"run": name})
            total += count
        await _lift_pause(store, name)
    return total


async def retry(store: Store, name: str, *, cancelled: bool = False) -> int:
    """Queue again what failed on our side. Each episode goes on from where it stopped."""
    statuses: tuple[Status, ...] = ("error", "ungraded", "cancelled") if cancelled else ("error", "ungraded")
    async with run_lock(store, name):
        # Where responses were made elsewhere, no agent here can make one that is missing.
        has_agents = any(variant.model for variant in (await store.run(name)).variants)
        return await _requeue(store, name, statuses, transcribed_only=not has_agents)


async def regrade(store: Store, run: Run, corrected: Collection[Task] = ()) -> int:
    """Grade every stored transcript again, under the rules that `run` now has, or go on with doing so.

    The rules change only once no episode is left with a grade, so that no moment shows both.
    The `corrected` tasks replace the stored ones in the same step.
    """
    meta, statuses = run_key(run.name, "meta"), set((await store.statuses(run.name)).values())
    new_rules = not run.grades_like(await store.run(run.name))
    unbegun = await store.connection.call("HGET", meta, "paused") == _REGRADING.encode()
    interrupted = "grading" in statuses and not unbegun
    if statuses & {"queued", "running"} or (interrupted and new_rules):
        raise InputError(f"Run {run.name} has unfinished episodes. Let them finish first, or cancel them.")
    await store.require_room()
    if new_rules:
        await store.connection.script("set_pause", {"run": run.name, "reason": _REGRADING})
    again = [status for status in FINISHED if not (interrupted and status == "graded")]
    queued = await _requeue(store, run.name, again, transcribed_only=True)
    await store.save_run(run, new_rules=new_rules, corrected=corrected)
    await _lift_pause(store, run.name)
    return queued


async def verify(store: Store, name: str) -> int:
    """Queue the transcripts that the verifier has not scored, or failed on."""
    return await _requeue(store, name, (*UNFINISHED, *FINISHED), verify=True)


async def explain(store: Store, name: str, sharing: Mapping[str, Sequence[str]]) -> None:
    """Queue an explanation of each of these episodes, which the episodes listed with it will share.

    Earlier failures are forgotten. A job that is queued again goes on from its journal.
    """
    await store.require_room()
    await store.connection.script("explain", {"run": name, "forget_errors": True, "jobs": {}})
    for batch in batches(sharing.items(), 1000):
        jobs = {episode + JOB_SUFFIX: orjson.dumps(others).decode() for episode, others in batch}
        await store.connection.script("explain", {"run": name, "jobs": jobs})


async def _requeue(store: Store, name: str, statuses: Collection[Status], **how: bool) -> int:
    await store.require_room()
    chosen = (episode for episode, status in (await store.statuses(name)).items() if status in statuses)
    arguments = {"run": name, "statuses": dict.fromkeys(statuses, True), **how}
    total = 0
    for batch in batches(chosen, 2000):
        total += await store.connection.script("requeue", {**arguments, "episodes": batch})
    return total


async def queue_episodes(store: Store, name: str, orders: Iterable[tuple[str, int]]) -> int:
    """Queue each episode id that is new to the run, lowest order first. Returns how many were."""
    added = 0
    for batch in batches(orders, 5000):
        await store.require_room()
        episodes = {episode: str(order) for episode, order in batch}
        added += await store.connection.script("add", {"run": name, "episodes": episodes})
    return added


async def put_episodes(store: Store, name: str, episodes: Iterable[Episode]) -> int:
    """Store episodes made elsewhere, and queue the unfinished ones. Returns how many were new."""
    added = 0
    for batch in batches(episodes, 200):
        await store.require_room()
        rows, records = await store.results.take_apart(name, batch)
        added += await store.connection.script("put", {"run": name, "episodes": rows}, *records)
    return added
