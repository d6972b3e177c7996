"""Server-sent events. The sender never waits: a client that falls behind is dropped."""

import asyncio
from contextlib import suppress

import orjson
from aiohttp import web

_MOST_BEHIND = 30
_WRITE_SECONDS = 15


def event(name: str, data: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), orjson.dumps(data))


class Channel:
    def __init__(self) -> None:
        self._clients: dict[asyncio.Queue[bytes], asyncio.Transport] = {}

    def __len__(self) -> int:
        return len(self._clients)

    def send(self, message: bytes) -> None:
        for queue, transport in self._clients.items():
            if queue.full():
                transport.abort()
            else:
                queue.put_nowait(message)

    def close(self) -> None:
        for transport in self._clients.values():
            transport.abort()

    async def stream(self, request: web.Request, greeting: bytes) -> web.StreamResponse:
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        if not (transport := request.transport):
            return response
        queue: asyncio.Queue[bytes] = asyncio.Queue(_MOST_BEHIND)
        queue.put_nowait(greeting)
        self._clients[queue] = transport
        try:
            with suppress(ConnectionError, TimeoutError):
                await response.prepare(request)
                while True:
                    message = await queue.get()
                    async with asyncio.timeout(_WRITE_SECONDS):
                        await response.write(message)
        finally:
            del self._clients[queue]
            transport.abort()
        return response
