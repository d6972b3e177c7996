"""Workers and commands with a storage."""

import asyncio
import random
import shutil
import threading
from contextlib import closing
from pathlib import Path

from common.queues import control
from tests.promises.dump import restore
from tests.promises.releases import RELEASES, assert_whole
from tests.support.model import code
from tests.support.processes import models, until
from tests.support.s3 import S3Server
from tests.support.verifier import give_verifier, scores, verdict

LONG = random.Random(0).randbytes(3000).hex()
ANSWER = f"My notes: {LONG}\n\nThe answer is 3."
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nprint(open('data.csv').read())"


def largest_in_redis(client, run):
    parts = (client.hvals(f"gq:run:{run}:{part}") for part in ("episodes", "verdicts", "figures"))
    return max(len(value) for values in parts for value in values)


def test_an_outage_delays_work_and_costs_nothing(cluster, redis_server, model, monkeypatch):
    client, gone = redis_server.client, threading.Event()

    async def once_it_has_gone(_):
        await asyncio.to_thread(gone.wait, 120)
        return code(PLOT)

    model.script = {"mean": [once_it_has_gone, ANSWER]}
    give_verifier(model, lambda _: verdict(1, LONG[:400]))
    with closing(S3Server()) as s3:
        cluster.env |= s3.env
        tasks = cluster.tasks({"What is the mean?": 3})
        flags = ("--repeats", 3, "--concurrency", 2, "--verifier-model", "verifier", "--name", "r")
        command = cluster.start("run", tasks, *models(model), *flags)
        until(lambda: sum(not request.is_ping for request in model.requests) == 2)
        s3.stop()
        gone.set()
        until(lambda: "No agent worker takes this run: Cannot use the storage" in command.log.read_text())
        counts = cluster.status("r").counts
        assert (counts["queued"], counts["error"], counts["ungraded"]) == (1, 0, 0)
        assert client.hlen("gq:run:r:figures") == 1
        s3.start()
        assert command.wait() == 0, command.log.read_text()
        assert len(model.paid("agent")) == len(model.paid("verifier")) == 6
        assert [(each["correct"], each["restarts"]) for each in cluster.episodes("r")] == [(True, 0)] * 3
        assert len(list(cluster.folder.glob("runs/r/figures/*.png"))) == 1

        cluster.worker("grading")
        until(lambda: not client.exists("gq:run:r:figures") and largest_in_redis(client, "r") < 100)
        for name, value in s3.env.items():
            monkeypatch.setenv(name, value)
        assert [scores(each) for each in cluster.stored("r")] == [[1, 1]] * 3


def test_a_worker_declines_an_empty_folder_hides_the_real_one_and_empties_its_cache(
    cluster, model, bare_python, tmp_path
):
    # Agent code can read the rest of its Python's lib/.
    python = Path(shutil.copytree(bare_python.parents[1], tmp_path / "python", symlinks=True))
    (python / "lib/open.txt").write_text("open")
    folder, away, theirs = (
        python / "lib/storage",
        tmp_path / "away",
        {"GRADEQ_HOME": str(tmp_path / "theirs")},
    )
    look = f"import glob\nprint(open('{python}/lib/open.txt').read(), glob.glob('{folder}/*/*.txt'))"
    read = f"open(glob.glob('{folder}/*/*.txt')[0]).read()"
    model.script = {"mean": [code(f"{look}\n{read}"), ANSWER]}
    for pool in ("agent", "grading"):
        cluster.worker(pool, env=theirs, python=str(python / "bin/python"))
    own = {"GRADEQ_STORAGE_URL": folder.as_uri()}
    tasks = cluster.tasks({"What is the mean?": 3})
    cluster("submit", tasks, *models(model), "--name", "r", env=own)
    cluster.settled("r")
    step = cluster.stored("r")[0].steps[0]
    assert step.output.startswith("open") and "PermissionError" in step.error

    folder.rename(away)
    folder.mkdir()
    run = cluster.in_store(lambda store: store.run("r"))
    cluster.in_store(lambda store: control.regrade(store, run))
    until(lambda: "is not the one that holds the files" in cluster("status", "r").stdout.replace("\n", " "))
    assert cluster.status("r").counts["grading"] == 1
    assert "for r: The storage at" in cluster("doctor", expect=None).stdout
    away.rename(folder)

    assert list(tmp_path.glob("theirs/files/*"))
    cluster("delete", "r", "--yes")
    until(lambda: not list(tmp_path.glob("theirs/files/*")))
    assert {file.name for file in folder.rglob("*") if file.is_file()} == {"README.txt", "probe"}


def test_the_private_store_moves_with_its_folder(laptop):
    (laptop.folder / "long.csv").write_text(f'question,truth,response\nWhat is the mean?,3,"{ANSWER}"\n')
    laptop("grade", "long.csv", "--name", "r")
    assert list(laptop.folder.glob(".gradeq/storage/*/runs/r-*/records/*"))
    until(lambda: not (laptop.folder / ".gradeq/redis/redis.sock").exists())
    (laptop.folder / ".gradeq").rename(laptop.folder / "moved")
    laptop("export", "r", "--out", "again", env={"GRADEQ_HOME": "moved"})
    assert (laptop.folder / "again/episodes.jsonl").read_text().count(LONG) >= 1


def test_a_run_of_the_first_release_moves_out_of_redis_whole(cluster, redis_server):
    client = redis_server.client
    restore(client, RELEASES[0] / "redis.jsonl")
    cluster("move", "finished", env={"GRADEQ_STORAGE_URL": (cluster.folder / "storage").as_uri()})
    assert not client.exists("gq:run:finished:figures") and largest_in_redis(client, "finished") <= 1000
    cluster("export", "finished")
    assert_whole(cluster.folder / "runs/finished", RELEASES[0] / "run")
