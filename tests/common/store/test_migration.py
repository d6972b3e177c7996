"""A store in format 1, whose keys these tests add to the released fixture."""

import asyncio
import json
import re
import threading
import time
from pathlib import Path

import pytest

from common.store.connection import open_connection
from tests.promises.dump import restore

FIXTURE = Path(__file__).parents[2] / "promises/format-1/redis.jsonl"
RUN = "gq:run:unfinished"
WAITING = 5000


@pytest.fixture
def old(redis_server):
    """Beside the fixture's two episodes: many that wait, one that is leased and one that is isolated."""
    client = redis_server.client
    restore(client, FIXTURE)
    waiting = {f"0:agent:{repeat}": repeat << 40 for repeat in range(4, 4 + WAITING)}
    client.zadd(f"{RUN}:backlog:agent", waiting)
    client.zadd(f"{RUN}:suspects:agent", {"0:agent:3": time.time()})
    client.hset(f"{RUN}:strikes:agent", "0:agent:3", 3)
    statuses = dict.fromkeys([*waiting, "0:agent:3"], "queued") | {"0:agent:2": "running"}
    client.hset(f"{RUN}:statuses", mapping=statuses)
    client.hset(f"{RUN}:counts", mapping={"queued": WAITING + 3, "running": 1})
    lease = {"run": "unfinished", "episode": "0:agent:2", "pool": "agent", "worker": "w", "suspect": 0}
    client.hset("gq:lease:w.0.0", "job", json.dumps(lease))
    client.zadd("gq:leases", {"w.0.0": time.time() + 10})
    client.set("arq:job:w.0.0", "{}")
    return client


def assert_migrated(cluster, client):
    status = cluster.status("unfinished")
    assert (status.counts["queued"], status.counts["running"]) == (WAITING + 4, 0)
    jobs = client.zrange(f"{RUN}:queue:agent", 0, -1)
    repeats = [int(job.split(b"/")[2].split(b":")[2]) for job in jobs]
    assert repeats == [0, 2, 3, 1, *range(4, 4 + WAITING)]
    assert len(client.keys("arq:job:*")) == len(jobs)
    assert client.get("gq:format") == b"2"
    assert client.hget(f"{RUN}:strikes:agent", "0:agent:3") == b"3"
    assert not [
        key for old in ("*backlog*", "*suspects*", "gq:lease*", "gq:active*") for key in client.keys(old)
    ]


def test_it_migrates_once_and_keeps_the_order(cluster, old):
    old.zadd("gq:heartbeats", {"killed": time.time()})
    old.hset("gq:workers", "killed", json.dumps({"id": "killed", "pid": 1, "pool": "agent", "slots": 1}))
    both = [cluster.start("status") for _ in range(2)]
    assert [command.wait() for command in both] == [0, 0]
    assert_migrated(cluster, old)


@pytest.mark.parametrize("steps", [1, 2])
def test_a_migration_that_was_killed_goes_on(cluster, old, redis_server, steps):
    async def begin():
        async with open_connection(redis_server.url, 30) as connection:
            for _ in range(steps):
                assert await connection.script("migrate", {"format": 2})

    asyncio.run(begin())
    assert old.exists(f"{RUN}:backlog:agent")
    assert_migrated(cluster, old)


def test_the_grades_that_a_cancelled_regrade_left_count_nowhere(cluster, old, model):
    stored = old.hget("gq:run:finished:meta", "run").decode()
    run = json.loads(re.sub(r"http://[\d.:]+/v1", model.url, stored))
    run["settings"]["rtol"] = 0.001
    old.hset("gq:run:finished:meta", "run", json.dumps(run))

    def scored():
        entries = json.loads(cluster("history", "finished", "--json").stdout)["series"][0]["entries"]
        return sum(each["scored"] for each in entries)

    assert (scored(), cluster.status("finished").counts["cancelled"]) == (0, 8)
    assert "other rules" in cluster("show", "finished", "0").stdout
    cluster("regrade", "finished")
    assert scored() == 8


def test_living_old_workers_are_named_and_nothing_changes(cluster, old):
    stop = threading.Event()

    def beat():
        while not stop.wait(0.2):
            old.zadd("gq:heartbeats", {"old-worker": time.time()})

    def contents():
        return {key: old.dump(key) for key in old.scan_iter() if key != b"gq:heartbeats"}

    before = contents()
    old.zadd("gq:heartbeats", {"old-worker": 0})
    threading.Thread(target=beat).start()
    try:
        refused = cluster("worker", "grading", expect=2)
    finally:
        stop.set()
    assert "older gradeq" in refused.stderr
    assert "old-worker" in refused.stderr
    assert contents() == before


def test_an_empty_store_stays_empty_and_a_newer_one_is_refused(cluster, redis_server):
    cluster("status")
    assert redis_server.client.keys() == []
    redis_server.client.set("gq:format", 3)
    assert "holds format 3; this gradeq reads 2" in cluster("status", expect=2).stderr
