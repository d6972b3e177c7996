"""The bottleneck, the rates, and `tail`."""

import json

import pytest

from common.queues import control
from common.queues.control import queue_episodes
from common.records.episodes import FINISHED, UNFINISHED, Usage
from common.records.status import ClusterStatus, JobStatus, LimitStatus, RunStatus, WorkerStatus
from gradeq.monitor.bottleneck import bottleneck
from gradeq.monitor.rates import RateHistory
from tests.gradeq.dashboard.made import graded, put_run, task


def worker(pool, slots, *waits, seconds=1, **fields):
    jobs = tuple(
        JobStatus(run="r", episode="e", waiting_for="any words", wait_kind=kind, seconds=seconds)
        for kind in waits
    )
    return WorkerStatus(id=pool, pid=1, pool=pool, slots=slots, jobs=jobs, **fields)


def cluster(*workers, queued=0, grading=0, running=0, done=0, paused=None, time=0, rpm=60, paid="programmer"):
    counts = {"queued": queued, "grading": grading, "running": running, "graded": done}
    run = RunStatus(
        name="r",
        created=0,
        counts=dict.fromkeys((*UNFINISHED, *FINISHED), 0) | counts,
        backlog={"agent": queued, "grading": grading, "verifier": 0},
        verifying=0,
        unverified=0,
        paused=paused,
        usage={paid: Usage(calls=1)},
        unconfirmed=Usage(),
        max_cost=None,
        max_tokens_total=None,
        graded_cost=0,
    )
    return ClusterStatus(
        time=time,
        runs=(run,),
        workers=workers,
        limits=(LimitStatus(name="m", rpm=rpm),),
        finished={"agent": done},
        notes=(),
    )


REPLY, RATE = "model", "rate_limit"


@pytest.mark.parametrize(
    ("kind", "status"),
    [
        ("idle", cluster(done=3)),
        ("paused", cluster(queued=1, paused="by request.")),
        ("no_worker", cluster(queued=1)),
        ("no_worker", cluster(worker("agent", 4, seen=60), queued=1)),
        ("no_worker", cluster(worker("agent", 4, declined={"r": "no key."}), queued=1)),
        ("rate_limit", cluster(worker("agent", 128, *[REPLY] * 30, *[RATE] * 4), queued=50)),
        ("rate_limit", cluster(worker("agent", 2, RATE, RATE), queued=50)),
        ("rate_limit", cluster(worker("grading", 8, *[RATE] * 4), grading=50)),
        ("none", cluster(worker("agent", 8, "other", "other"), running=2, rpm=0)),
        ("slots", cluster(worker("agent", 2, REPLY, REPLY), queued=50)),
        (
            "cpu",
            cluster(worker("agent", 128, "code", held_back="no core is free", shortage="cpu"), queued=50),
        ),
        (
            "machine",
            cluster(worker("agent", 128, REPLY, held_back="/scores is full", shortage="machine"), queued=50),
        ),
        ("store", cluster(worker("agent", 128, REPLY, held_back="It is full", shortage="store"), queued=50)),
        (
            "grading",
            cluster(worker("agent", 1, REPLY), worker("grading", 1, "other"), queued=9, grading=5),
        ),
        ("provider", cluster(worker("agent", 2, "retry", "retry"), queued=50)),
        ("model", cluster(worker("agent", 2, REPLY, REPLY), running=2)),
        ("model", cluster(worker("agent", 2, REPLY, REPLY), queued=50, paid="preflight")),
        ("model", cluster(worker("agent", 2, REPLY, "retry", seconds=40), queued=50)),
        ("model", cluster(worker("grading", 2, REPLY, REPLY, seconds=40), grading=50)),
        ("code", cluster(worker("agent", 8, "code"), running=1)),
    ],
)
def test_the_bottleneck_is_named(kind, status):
    found = bottleneck(status)
    assert found.kind == kind
    assert ("will help" in found.advice) == (kind in ("slots", "grading"))


def test_time_left_follows_the_recent_rate():
    rates = RateHistory()
    for second in range(100):
        done = min(second, 50) * 10 + max(second - 50, 0) * 2
        rates.add(now := cluster(queued=1000 - done, done=done, time=second))
    assert rates.queues(now)[0].per_minute == pytest.approx(120)
    assert rates.seconds_left(now.runs[0]) == pytest.approx(402 / 2)


def test_tail_lets_no_escape_code_through(site):
    nasty = "\x1b]0;title\x07\x9b31m\nx"

    async def make(store):
        episode = await graded(task(0), "The mean is 3.")
        await put_run(store, "tailed", [task(0)], [episode.replace(answer=nasty)])
        await store.connection.call("RPUSH", "gq:run:tailed:changes", episode.id)
        await control.pause(store, "tailed", nasty)
        await queue_episodes(store, "tailed", [("t0:alpha:1", 0)])

    site.store(make)
    lines = site.gradeq("tail", "tailed", expect=1).stdout
    assert [line.split()[1] for line in lines.splitlines()] == ["correct", "status"]
    drawn = site.gradeq("tail", "tailed", expect=1, env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert "a minute" in drawn
    scripted = site.gradeq("tail", "tailed", "--json", expect=1).stdout
    episode, status = map(json.loads, scripted.splitlines())
    assert (episode["answer"], status["bottleneck"]["kind"]) == (nasty, "paused")
    assert not any(code in lines + drawn + scripted for code in ("\x1b]", "\x07", "\x9b"))
    assert "no run named" in site.gradeq("tail", "nothing", expect=2).stderr
