"""Workers that die, freeze or are stopped, and a Redis that fills up."""

import asyncio
import signal

import pytest

from common.records.runs import SandboxInfo
from tests.support.model import Gate, code
from tests.support.processes import free_port, models, until

ANSWER = "The answer is 3."
QUICK = {"lease_seconds": 3}


@pytest.fixture
def submit(cluster, model, bare_python):
    cluster.worker_settings["python"] = str(bare_python)
    cluster.worker("grading", wait=False)

    def queue(*flags):
        tasks = cluster.tasks({f"What is the mean? {cue}": 3 for cue in model.script})
        return cluster("submit", tasks, *models(model), "--name", "r", *flags)

    return queue


def test_a_killed_workers_episodes_go_on_from_their_steps(cluster, model, submit):
    gate = Gate(code("print(kept)"))
    model.script = {
        "[steady]": [code("kept = 3\nprint(object())"), gate, ANSWER],
        "[erratic]": [code("import os\nkept = 3\nprint(os.urandom(8).hex())"), gate, ANSWER],
    }
    first = cluster.worker("agent", **QUICK)
    submit()
    until(lambda: gate.reached == 2)
    first.kill()
    cluster.worker("agent", **QUICK)
    until(lambda: gate.reached == 4)
    gate.opened.set()
    cluster.settled("r")

    steady, erratic = cluster.stored("r")
    assert [(it.correct, it.restarts, it.steps[1].output) for it in (steady, erratic)] == [
        (True, 0, "3\n"),
        (True, 1, "3\n"),
    ]
    assert [it.turn for it in model.paid() if "[steady]" in it.text] == [0, 1, 2]
    lost = cluster.status("r").unconfirmed.total
    assert lost > 0
    assert f"{lost:,} more tokens may have been billed" in cluster("wait", "r").stderr
    report = (cluster.folder / "runs/r/report.html").read_text()
    assert f"cut off may have added about <strong>{lost:,} tokens" in report
    cluster("delete", "r", "--yes")
    cluster("import", "runs/r")
    assert cluster.status("r").unconfirmed.total == lost


def test_a_frozen_worker_that_wakes_changes_nothing(cluster, model, submit):
    gate = Gate("The answer is 999.")
    model.script = {"[a]": [code("print(3)"), gate]}
    frozen = cluster.worker("agent", **QUICK)
    submit()
    until(lambda: gate.reached)
    frozen.send_signal(signal.SIGSTOP)
    gate.opened.set()
    model.script["[a]"][1] = ANSWER
    other = cluster.worker("agent", **QUICK)
    cluster.settled("r")
    before = cluster.stored("r")
    other.terminate()
    other.wait()

    frozen.send_signal(signal.SIGCONT)
    until(lambda: cluster.status("r").spent.calls == 3)
    submit("--repeats", 2)
    status = cluster.settled("r")
    assert cluster.stored("r")[0] == before[0]
    assert [episode.answer for episode in cluster.stored("r")] == ["3", "3"]
    assert (status.total, status.unconfirmed.total) == (2, 0)


def test_sigterm_drains_and_then_hands_back(cluster, model, submit):
    gate = Gate(ANSWER)
    model.script = {"[short]": [gate], "[long]": [code("import time\ntime.sleep(200)")]}
    worker = cluster.worker("agent", drain_seconds=4)
    submit()
    until(lambda: gate.reached and model.paid())
    worker.terminate()
    until(lambda: any(it.draining for it in cluster.status().workers))
    gate.opened.set()
    assert worker.wait() == 0
    short, long = cluster.stored("r")
    assert (short.stop_reason, long.status, len(long.steps)) == ("answered", "queued", 1)
    assert "The agent queue has no worker" in cluster("status").stdout


def test_an_episode_that_kills_workers_becomes_an_error_and_its_bystanders_do_not(cluster, model, submit):
    workers, deaths = [], []

    async def kill(_):
        deaths.append(workers[-1])
        workers[-1].kill()
        await asyncio.sleep(100)

    async def outlast_the_first_deaths(_):
        await asyncio.sleep(100 if len(deaths) < 3 else 0)
        return ANSWER

    async def once_all_are_held(request):
        while len(deaths) < 3 and model.in_flight < 4:
            await asyncio.sleep(0.02)
        await kill(request)

    model.script = {f"[{n}]": [outlast_the_first_deaths] for n in "abc"} | {"[poison]": [once_all_are_held]}
    submit()

    def over():
        if not workers or workers[-1].poll() is not None:
            workers.append(cluster.worker("agent", lease_seconds=2, wait=False))
        return cluster.status("r").state == "done"

    until(over, 300)
    assert [episode.status for episode in cluster.stored("r")] == ["graded", "graded", "graded", "error"]
    assert "workers in a row died" in cluster.stored("r")[-1].error
    assert len(deaths) == 5


def test_a_full_redis_stops_intake_and_loses_nothing(cluster, model, submit, redis_server):
    gate = Gate(ANSWER)
    model.script = {"[a]": [gate]}
    worker = cluster.worker("agent", concurrency=2)
    submit("--repeats", 4)
    until(lambda: gate.reached == 2)
    redis_server.client.config_set("maxmemory", 2**20)
    until(lambda: "nearly full" in worker.log.read_text())
    gate.opened.set()
    until(lambda: [episode.stop_reason for episode in cluster.stored("r")].count("answered") == 2)
    # The status shows it from the worker's next heartbeat on.
    until(lambda: "Redis is nearly full" in cluster("status").stdout)
    refused = cluster("submit", "tasks.jsonl", *models(model), "--name", "more", expect=1)
    assert "Redis is nearly full" in refused.stderr
    assert gate.reached == 2

    redis_server.client.config_set("maxmemory", 0)
    assert cluster.settled("r").counts["graded"] == 4
    assert len(model.requests) == 4


def test_a_worker_declines_a_run_that_it_cannot_serve_and_says_why(cluster, model, submit):
    model.script = {"[a]": [ANSWER]}
    submit()
    del cluster.worker_settings["python"]
    older = SandboxInfo(python="3.11", packages={"pandas": "0.1"}, confinement="full")
    cluster.in_store(lambda store: store.agree_on_sandbox("r", older))
    cluster(
        "submit",
        "tasks.jsonl",
        "--model",
        "m",
        "--base-url",
        f"http://127.0.0.1:{free_port()}",
        "--name",
        "far",
    )
    cluster.worker("agent")
    until(lambda: any(len(worker.declined) == 2 for worker in cluster.status().workers))
    status = cluster("status").stdout
    assert "here and 0.1 there" in status
    assert "far: No agent worker takes this run: cannot connect to" in status
    assert not model.requests

    cluster.worker("agent", "--any-packages")
    assert cluster.settled("r").counts["graded"] == 1
