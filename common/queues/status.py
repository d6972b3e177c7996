"""Read the cluster's status from the store."""

from typing import Any

import orjson

from common.records.episodes import FINISHED, UNFINISHED
from common.records.status import POOLS, ClusterStatus, LimitStatus, Note, RunStatus, WorkerStatus
from common.store.connection import as_dict
from common.store.packing import unconfirmed_usage, usage_by_role
from common.store.redis_store import RunDamaged, Store


async def cluster_status(store: Store, run: str | None = None) -> ClusterStatus:
    now, runs, workers, limits, finished, notes = await store.connection.script(
        "status", {"runs": run and [run]}
    )
    if run and b"revision" not in runs[0][1]:
        await store.run(run)
    return ClusterStatus(
        time=float(now),
        runs=tuple(_run_status(*row) for row in runs if b"revision" in row[1]),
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
    name: bytes,
    fields: Any,
    counts: Any,
    backlog: list[int],
    verifying: int,
    failed: int,
    explaining: int,
    unexplained: int,
    lost: bytes | None,
) -> RunStatus:
    meta, found = as_dict(fields), as_dict(counts)
    return RunStatus(
        name=name.decode(),
        created=float(meta.get("created", 0)),
        counts={status: max(int(found.get(status, 0)), 0) for status in (*UNFINISHED, *FINISHED)},
        backlog=dict(zip(POOLS, backlog, strict=True)),
        verifying=verifying,
        unverified=failed,
        explaining=explaining,
        unexplained=unexplained,
        paused=str(RunDamaged(name.decode(), lost.decode())) if lost else meta.get("paused"),
        damaged=bool(lost),
        usage=usage_by_role(meta),
        unconfirmed=unconfirmed_usage(meta),
        max_cost=float(meta["max_cost"]) if meta.get("max_cost") else None,
        max_tokens_total=int(meta["max_tokens"]) if meta.get("max_tokens") else None,
        graded_cost=float(meta.get("graded_cost", 0)),
        restart=orjson.loads(meta.get("restart", "[]")),
    )
