"""A command whose reply is lost is sent again, so each script must be safe to repeat."""

import re

import pytest

from common.queues import control
from common.queues.control import put_episodes, queue_episodes
from common.queues.status import cluster_status
from common.records.episodes import Episode
from common.records.runs import Run, Variant
from common.records.settings import RunSettings
from common.records.tasks import Task
from common.store import permissions
from common.store.scripts import LUA
from gradeq.connect import connect


@pytest.fixture
async def store(redis_server):
    async with connect(redis_server.url) as opened:
        await opened.save_run(Run(name="r", created=1, settings=RunSettings(), variants=(Variant(name="v"),)))
        await opened.add_tasks("r", [Task(id="t", question="?", truth="8675", fingerprint="f", group="g")])
        yield opened


async def begin(store, claim):
    """As a worker does once arq has started the job at the front of the queue."""
    (job,) = await store.connection.call("ZRANGE", "gq:run:r:queue:agent", 0, 0)
    revision = await store.connection.call("HGET", "gq:run:r:meta", "revision")
    arguments = {"run": "r", "pool": "agent", "claim": claim, "lease_seconds": 10, "episodes": ["t:v:0"]}
    arguments |= {"job": job.decode(), "revision": revision.decode()}
    return lambda **changes: store.connection.script("begin", arguments | changes)


async def counts(store):
    return {name: count for name, count in (await cluster_status(store, "r")).runs[0].counts.items() if count}


async def test_a_job_that_begins_twice_gets_the_same_lease_and_no_truth(store):
    await queue_episodes(store, "r", [(f"t:v:{repeat}", repeat) for repeat in range(5)])
    send = await begin(store, "first")
    leased = await send()
    assert await send() == leased
    assert await counts(store) == {"running": 1, "queued": 4}
    assert "8675" not in repr(leased)


async def test_a_job_waits_while_it_is_held_or_paused_or_its_run_has_changed(store):
    await queue_episodes(store, "r", [("t:v:0", 0)])
    send = await begin(store, "first")
    assert await send(revision="older") == [[], 1]
    await control.pause(store, "r")
    assert await send() == [[], 1]
    await store.connection.call("HDEL", "gq:run:r:meta", "paused")
    assert len((await send())[0]) == 1
    assert await send(claim="second") == [[], 1]


async def test_a_job_ends_once(store):
    await queue_episodes(store, "r", [("t:v:0", 0)])
    send = await begin(store, "first")
    ((token, *_),), _ = await send()
    ending = {"token": token.decode(), "how": "fail", "error": "No."}
    assert [await store.connection.script("finish", ending) for _ in range(2)] == [1, 0]
    assert await send(claim="second") == [[], 0]
    assert await counts(store) == {"error": 1}


async def test_cancelling_a_regrade_keeps_the_grades(store):
    graded = Episode(id="t:v:0", task_id="t", variant="v", repeat=0, seed=0, status="graded", correct=True)
    await put_episodes(store, "r", [graded])
    await control.pause(store, "r")
    assert await control.regrade(store, await store.run("r")) == 1
    assert (await cluster_status(store, "r")).runs[0].state == "running"
    await control.cancel(store, "r")
    assert await store.episode("r", "t:v:0") == graded


async def test_no_command_or_option_is_newer_than_redis_5(store):
    """Ubuntu 22.04 ships Redis 6.0. A newer server knows when each command and option was added."""
    if int((await store.connection.call("INFO"))["redis_version"].split(".")[0]) < 7:
        pytest.skip("COMMAND DOCS needs Redis 7")

    def newer(described, command):
        fields = dict(zip(described[::2], described[1::2], strict=True))
        if int(fields.get(b"since", b"0").split(b".")[0]) > 5:
            yield from [command] if b"name" not in fields else tokens(fields)
        for argument in fields.get(b"arguments", ()):
            yield from newer(argument, command)

    def tokens(fields):
        inner = (dict(zip(each[::2], each[1::2], strict=True)) for each in fields.get(b"arguments", ()))
        return [each[b"token"].decode() for each in (fields, *inner) if b"token" in each]

    source = "".join(
        file.read_text() for file in LUA.parent.parent.rglob("*") if file.suffix in (".lua", ".py")
    )
    for command in map(str.upper, permissions.needed(LUA)["commands"]):
        _, described = await store.connection.call("COMMAND DOCS", command)
        calls = "".join(re.findall(rf"call\(.{command}\b.*", source))
        assert not [word for word in newer(described, command) if re.search(rf"['\"]{word}['\"]", calls)]
