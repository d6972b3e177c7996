"""The worker's ends of a session's channel, stdout and stderr."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import orjson

from workers.sandbox.output import OUTPUT_CHARACTERS, STDERR_CHARACTERS, Capture

Message = dict[str, Any]

_MESSAGE_BYTES = 16 << 20


class Link:
    _reader: asyncio.StreamReader

    def __init__(self, connection: socket.socket, stdout: int, stderr: int) -> None:
        self.stdout, self.stderr = Capture(stdout, OUTPUT_CHARACTERS), Capture(stderr, STDERR_CHARACTERS)
        self._socket = connection
        self._writer: asyncio.StreamWriter | None = None

    @classmethod
    async def open(cls, hand_over: Callable[[list[int]], object]) -> Self:
        """`hand_over` sends the far ends to the process that is to fork."""
        with ExitStack() as far, ExitStack() as near:
            ours, theirs = socket.socketpair()
            near.enter_context(ours)
            pipes = []
            far.enter_context(theirs)
            for _ in range(2):
                pipes.append(os.pipe())
                near.callback(os.close, pipes[-1][0])
                far.callback(os.close, pipes[-1][1])
            hand_over([theirs.fileno(), *(write for _, write in pipes)])
            near.pop_all()
        link = cls(ours, *(read for read, _ in pipes))
        try:
            link._reader, link._writer = await asyncio.open_unix_connection(sock=ours, limit=_MESSAGE_BYTES)
        except BaseException:
            link.close()
            raise
        return link

    def send(self, **message: object) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))

    def send_streams(self, streams: list[int]) -> None:
        socket.send_fds(self._socket, [b"{}\n"], streams)

    async def receive(self) -> Message | None:
        """None if the channel has closed, or if agent code has written something else to it."""
        try:
            message = orjson.loads(await self._reader.readline())
        except (OSError, ValueError):
            return None
        return message if isinstance(message, dict) else None

    def close(self) -> None:
        self.stdout.close()
        self.stderr.close()
        if self._writer:
            self._writer.transport.abort()
        else:
            self._socket.close()
