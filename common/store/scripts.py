"""Run the scripts in `lua/`, each behind the shared parts that it needs."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import orjson
from redis.exceptions import NoScriptError, ResponseError

from common.errors import GradeqError
from common.store.write_log import WriteLog

LUA = Path(__file__).with_name("lua")
HELD_LOCK: ContextVar[dict[str, str] | None] = ContextVar("lock", default=None)
"""The run that this command has locked, and the holder's name."""

_LOCKED = (
    "save_run",
    "add_tasks",
    "add",
    "put",
    "requeue",
    "explain",
    "cancel",
    "set_pause",
    "release",
    "remove",
    "reset",
)
_NUMBERED = ("settle", "record", "finish", "append")
"""These store paid work and labels. What a command queues, the same command queues again."""
_SHARED = {
    "locked": _LOCKED,
    "write_count": (*_NUMBERED, "check_writes"),
    "numbered": _NUMBERED,
    "rates": ("reserve", "settle"),
    "caps": ("reserve",),
    "damage": ("status", "offers", "lost_part"),
}


class Scripts:
    def __init__(self, call: Callable[..., Awaitable[Any]]) -> None:
        self._call = call
        self._hashes: dict[str, str] = {}
        self.writes = WriteLog(self._evaluate, call)

    async def run(self, name: str, arguments: Mapping[str, object], *blobs: bytes | str) -> Any:
        arguments = {**arguments, "lock": HELD_LOCK.get()} if name in _LOCKED else arguments
        # Lua would take JSON's null for a true value.
        given = orjson.dumps({field: value for field, value in arguments.items() if value is not None})
        return await (self.writes.write if name in _NUMBERED else self._evaluate)(name, given, blobs)

    async def _evaluate(self, name: str, arguments: bytes, blobs: tuple[bytes | str, ...]) -> Any:
        while True:
            if name not in self._hashes:
                self._hashes[name] = await self._call("SCRIPT LOAD", _source(name))
            try:
                return await self._call("EVALSHA", self._hashes[name], 0, arguments, *blobs)
            except NoScriptError:
                self._hashes.pop(name, None)
            except ResponseError as error:
                if "LOCKLOST" not in str(error):
                    raise
                raise GradeqError(
                    "This command stalled, and the run may have been changed meanwhile. Give it again."
                ) from None


def _source(name: str) -> str:
    prelude = [] if name == "permissions" else ["prelude"]
    parts = (*prelude, *(part for part, users in _SHARED.items() if name in users), name)
    return "".join((LUA / f"{part}.lua").read_text("utf-8") for part in parts)
