"""What reviewers have done short of a label: the snippets that they judged, and the grades that they saw."""

import orjson

from common.records.base import Record
from common.records.labels import Slot, Source
from common.store.connection import run_key
from common.store.redis_store import Store

Sight = tuple[str, Source, str]
"""An episode, and the source and the `name_key` of a reviewer who has seen its grades."""


class SnippetVerdict(Record):
    """The label takes it over. It stays here, so that it can be undone after the label has been."""

    slot: Slot
    correct: bool | None
    """None stands for "not sure"."""
    time: float
    undone: bool = False


async def snippet_verdicts(store: Store, run: str) -> list[SnippetVerdict]:
    stored = await store.connection.call("HVALS", run_key(run, "snippet_verdicts"))
    return list(map(SnippetVerdict.model_validate_json, stored))


async def keep_snippet_verdict(store: Store, run: str, verdict: SnippetVerdict) -> None:
    field = orjson.dumps(tuple(verdict.slot))
    await store.connection.call("HSET", run_key(run, "snippet_verdicts"), field, verdict.model_dump_json())


def sight(slot: Slot) -> Sight:
    return slot.episode_id, slot.by, slot.reviewer


async def record_sight(store: Store, run: str, slot: Slot) -> None:
    await store.connection.call("SADD", run_key(run, "grades_seen"), orjson.dumps(sight(slot)))


async def grades_seen(store: Store, run: str) -> set[Sight]:
    stored = await store.connection.call("SMEMBERS", run_key(run, "grades_seen"))
    return {tuple(orjson.loads(each)) for each in stored}
