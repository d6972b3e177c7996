"""Follow where the sentinels say that the primary is.

redis-py asks one sentinel, and only when it connects. Its open connections would go on writing to a primary
that has been replaced but does not know it yet, and those writes would be lost.

Work pauses for the sentinels' `down-after-milliseconds`, and the time that they take to promote the replica.
`min-replicas-to-write 1` limits what a primary that is cut off can accept and then lose.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from redis import exceptions

from common.store.sockets import SOCKETS, Socket
from common.store.url import RedisUrl

Address = tuple[str, int]

_ASK_EVERY = 0.25


class NoPrimary(exceptions.ConnectionError):
    """No sentinel has named a primary yet."""


class Sentinels:
    def __init__(self, url: RedisUrl, silence: float, on_change: Callable[[], None]) -> None:
        self._url, self._silence, self._on_change = url, silence, on_change
        self._primary: Address | None = None
        self._answers: dict[Address, tuple[int, Address]] = {}
        """Each sentinel's primary, after the number of the failover that chose it."""
        self._problems: dict[Address, str] = {}
        self._asked = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    async def primary(self) -> Address:
        """While no sentinel answers, the last known primary stands."""
        self._tasks = self._tasks or [asyncio.create_task(self._follow(at)) for at in self._url.sentinels]
        await self._asked.wait()
        if not self._primary:
            raise NoPrimary("; ".join(dict.fromkeys(self._problems.values())))
        return self._primary

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _follow(self, at: Address) -> None:
        options = self._url.options
        tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
        socket = SOCKETS[self._url.scheme](
            host=at[0], port=at[1], silence=self._silence, socket_connect_timeout=self._silence, **tls
        )
        try:
            while True:
                try:
                    self._answers[at] = await self._log_in_and_ask(socket)
                except (exceptions.RedisError, OSError) as error:
                    self._answers.pop(at, None)
                    self._problems[at] = self._explain(error)
                    await socket.disconnect()
                self._choose()
                await asyncio.sleep(_ASK_EVERY)
        finally:
            await socket.disconnect()

    async def _log_in_and_ask(self, socket: Socket) -> tuple[int, Address]:
        """Sentinels often share the primary's password, so that is tried if they want one and have none."""
        try:
            if not socket.is_usable:
                await _open(socket, self._url.sentinel_login)
            return await self._ask(socket)
        except exceptions.AuthenticationError:
            if self._url.sentinel_login:
                raise
        await _open(socket, self._url.options)
        return await self._ask(socket)

    async def _ask(self, socket: Socket) -> tuple[int, Address]:
        # During a failover, the first reply has the new number but still the old address.
        questions = [("SENTINEL", what, self._url.service) for what in ("MASTER", "GET-MASTER-ADDR-BY-NAME")]
        await socket.send_packed_command(socket.pack_commands(questions))
        state, address = await socket.read_response(), await socket.read_response()
        if not address:
            raise exceptions.ResponseError("No such master")
        return int(state[state.index(b"config-epoch") + 1]), (address[0].decode(), int(address[1]))

    def _choose(self) -> None:
        """The latest failover wins, since a sentinel that was cut off still names the old primary."""
        everyone = set(self._url.sentinels)
        if len(self._answers) > len(everyone) / 2 or everyone == self._answers.keys() | self._problems.keys():
            self._asked.set()
        if self._answers and (latest := max(self._answers.values())[1]) != self._primary:
            self._primary = latest
            self._on_change()

    def _explain(self, error: Exception) -> str:
        if isinstance(error, exceptions.AuthenticationError):
            return "a sentinel refused the password: give its own as ?sentinel_password=PASSWORD"
        if isinstance(error, exceptions.NoPermissionError):
            return "the sentinels' user needs +sentinel|master and +sentinel|get-master-addr-by-name"
        if "No such master" in str(error):
            return f"a sentinel watches no service named {self._url.service!r}"
        if "unknown command" in str(error):
            return "that server is no sentinel: name the sentinels, or leave out +sentinel"
        return str(error).rstrip(".")


async def _open(socket: Socket, login: dict[str, Any]) -> None:
    socket.username, socket.password = login.get("username"), login.get("password")
    await socket.open()
