"""Each write counts once, though writes reach Redis out of order and Redis may lose the count of them."""

import asyncio
import contextlib
import uuid

import pytest

from common.store.connection import open_connection
from common.store.scripts import Scripts
from tests.support.processes import until


async def test_a_write_that_overtakes_another_is_not_reported_as_a_loss(redis_server, caplog):
    overtaken, stored = asyncio.Event(), asyncio.Event()

    async def call(*command):
        """The first write arrives after the second, and is answered before it."""
        if '["first"]' in str(command):
            await overtaken.wait()
        try:
            return await connection.call(*command)
        finally:
            if '["second"]' in str(command):
                overtaken.set()
                await stored.wait()

    async def append(record):
        await scripts.run("append", {"run": "r", "part": "labels", "records": [record]})

    async with open_connection(redis_server.url, 60) as connection:
        scripts = Scripts(call)
        await append("earlier")
        first, second = (asyncio.create_task(append(record)) for record in ("first", "second"))
        await first
        stored.set()
        await second
        await scripts.writes.close()
    assert redis_server.client.lrange("gq:run:r:labels", 0, -1) == [b"earlier", b"first", b"second"]
    assert "lost" not in caplog.text


async def book_a_call(connection):
    call = {"run": "r", "token": "t", "call": uuid.uuid4().hex, "bucket": "b", "role": "programmer"}
    await connection.script("settle", call | {"usage": {"calls": 1, "prompt": 10, "completion": 0}})


def calls_booked(server):
    return int(server.client.hget("gq:run:r:meta", "usage:programmer:calls") or 0)


@pytest.mark.parametrize("more", [0, 1], ids=["idle", "writing"])
async def test_writes_are_made_again_when_even_the_count_of_them_is_lost(redis_server, more):
    async with open_connection(redis_server.url, 60) as connection:
        with redis_server.losing_writes():
            for _ in range(3):
                await book_a_call(connection)
        assert calls_booked(redis_server) == 0
        for _ in range(more):
            await book_a_call(connection)
    assert calls_booked(redis_server) == 3 + more


async def test_first_writes_that_are_made_together_survive_a_crash_between_them(redis_server):
    async def call(*command):
        if '"number":2' in str(command) and not crashed.is_set():
            await asyncio.to_thread(until, lambda: calls_booked(redis_server))
            before_the_crash.close()
            crashed.set()
        return await send(*command)

    async with open_connection(redis_server.url, 60) as connection:
        crashed, send, scripts = asyncio.Event(), connection.call, Scripts(call)
        connection.script, connection.writes = scripts.run, scripts.writes
        with contextlib.ExitStack() as before_the_crash:
            before_the_crash.enter_context(redis_server.losing_writes())
            await asyncio.gather(*(book_a_call(connection) for _ in range(3)))
    assert calls_booked(redis_server) == 3


@pytest.mark.parametrize("more", [0, 1], ids=["idle", "writing"])
@pytest.mark.parametrize("restarted", [False, True])
async def test_no_call_is_booked_twice_when_the_count_is_evicted(redis_server, restarted, more):
    async with open_connection(redis_server.url, 60) as connection:
        await book_a_call(connection)
        if restarted:
            with redis_server.losing_writes():
                await book_a_call(connection)
            await asyncio.to_thread(until, lambda: calls_booked(redis_server) == 2)
        assert redis_server.client.delete(*redis_server.client.keys("gq:writes:*"))
        for _ in range(more):
            await book_a_call(connection)
    assert calls_booked(redis_server) == 1 + restarted + more


async def test_no_call_is_booked_twice_when_an_old_count_expires_while_redis_is_down(
    redis_server, monkeypatch
):
    monkeypatch.setattr("common.store.write_log._NEW_FOR", 0)
    async with open_connection(redis_server.url, 60) as connection:
        await book_a_call(connection)
        await connection.writes._check()
        assert redis_server.client.delete(*redis_server.client.keys("gq:writes:*"))
        redis_server.kill()
        redis_server.start()
        await book_a_call(connection)
    assert calls_booked(redis_server) == 2
