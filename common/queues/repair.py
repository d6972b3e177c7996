"""Repair a run of which Redis has lost a part, so that the command that made it can finish it."""

import logging
from collections.abc import Callable, Iterable

from common.queues.control import cancel
from common.queues.deletion import remove_parts
from common.records.runs import check_run_name
from common.records.tasks import Brief, Task
from common.store.connection import run_key
from common.store.redis_store import Store

log = logging.getLogger("gradeq")


async def repair(store: Store, name: str, given: Callable[[], Iterable[Task]]) -> None:
    """Afterwards the run has no episodes. One that is added again and has its transcript is only graded.

    The caller holds the run's lock. `given` yields its tasks.
    """
    if not (lost := await store.lost_part(name)):
        if not await store.find_run(name):
            # A new run must not inherit a key that is all that Redis has kept of an earlier one.
            # The keys are found by a pattern, so a name such as `*` must be refused first.
            await remove_parts(store, check_run_name(name))
        return
    call = store.connection.call
    await cancel(store, name)
    tasks = await _known_tasks(store, name, given) if lost not in ("settings", "transcripts") else None
    if tasks is None:
        log.warning("Redis has lost the %s of run %s, so all of its episodes start again.", lost, name)
        await remove_parts(store, name)
        await call("HDEL", run_key(name, "meta"), "episodes")
    else:
        log.warning(
            "Redis has lost the %s of run %s. Its transcripts are kept, and graded again.", lost, name
        )
    if tasks and "tasks" in lost:
        await call("UNLINK", *(run_key(name, part) for part in ("tasks", "task_order")))
        await store.add_tasks(name, tasks)
    await store.connection.script("reset", {"run": name})


async def _known_tasks(store: Store, name: str, given: Callable[[], Iterable[Task]]) -> list[Task] | None:
    """The run's tasks. None if nothing shows which ones its transcripts belong to."""
    call, ours = store.connection.call, {task.id: task for task in given()}
    tasks = {
        task.id: task for task in map(Task.model_validate_json, await call("HVALS", run_key(name, "tasks")))
    }
    for brief in map(Brief.model_validate_json, await call("HVALS", run_key(name, "briefs"))):
        if brief.id not in tasks:
            if brief.id not in ours or ours[brief.id].fingerprint != brief.fingerprint:
                return None
            tasks[brief.id] = ours[brief.id]
    return [tasks[id] for id in ours | tasks if id in tasks] or None
