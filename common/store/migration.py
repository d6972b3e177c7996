"""Bring a store up to the present format, which is numbered apart from that of run folders."""

import asyncio

from common.errors import InputError
from common.records.runs import Run
from common.records.status import POOLS
from common.store.connection import Connection, run_key
from common.store.packing import unpack

STORE_FORMAT = 2

_FORMAT_1_KEYS = ("gq:leases", *(f"gq:active:{pool}" for pool in POOLS))
_WATCH_SECONDS = 4


async def migrate(connection: Connection) -> None:
    """Each step is atomic, and whoever finds work of the old format left goes on with it."""
    found, used, unfinished = await asyncio.gather(
        _format(connection),
        connection.call("EXISTS", "gq:runs", "gq:heartbeats"),
        connection.call("EXISTS", *_FORMAT_1_KEYS),
    )
    if found > STORE_FORMAT:
        raise InputError(
            f"Redis at {connection.address} holds format {found}; "
            f"this gradeq reads {STORE_FORMAT}. Upgrade it."
        )
    if outdated := used and found < STORE_FORMAT:
        await _require_no_old_workers(connection)
        for name in await connection.call("ZRANGE", "gq:runs", 0, -1):
            await _withdraw_old_grades(connection, name.decode())
    if outdated or unfinished:
        while await connection.script("migrate", {"format": STORE_FORMAT}):
            pass


async def _format(connection: Connection) -> int:
    return int(await connection.call("GET", "gq:format") or 1)


async def _withdraw_old_grades(connection: Connection, name: str) -> None:
    """In format 1, a cancelled regrade left grades by the old rules in the summaries, which name no rules."""
    if not (stored := await connection.call("HGET", run_key(name, "meta"), "run")):
        return
    rules, cursor = Run.model_validate_json(stored).rules, None
    while cursor != 0 and await _format(connection) < STORE_FORMAT:
        cursor, page = await connection.call("HSCAN", run_key(name, "episodes"), cursor or 0, "COUNT", 200)
        old = (each for each in map(unpack, page.values()) if each.rules not in (None, rules))
        if errors := {each.id: each.under(rules).error or "" for each in old}:
            await connection.script("withdraw_grades", {"run": name, "errors": errors})


async def _require_no_old_workers(connection: Connection) -> None:
    """A killed worker leaves its last heartbeat behind, so only a new heartbeat shows a living one."""

    async def heartbeats() -> set[tuple[bytes, bytes]]:
        flat = await connection.call("ZRANGE", "gq:heartbeats", 0, -1, "WITHSCORES")
        return set(zip(flat[::2], flat[1::2], strict=True))

    before = await heartbeats()
    for _ in range(_WATCH_SECONDS if before else 0):
        await asyncio.sleep(1)
        alive = sorted(worker.decode() for worker, _ in await heartbeats() - before)
        if await _format(connection) == STORE_FORMAT:
            return
        if alive:
            raise InputError(
                f"Workers of an older gradeq still use Redis at {connection.address}, such as {alive[0]}. "
                "Nothing has been changed. Stop them and run this again, and it will upgrade the store."
            )
