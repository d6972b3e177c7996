"""Runs, events, downloads and grading over HTTP."""

import contextlib
import io
import socket
import zipfile

import pytest
from prometheus_client.parser import text_string_to_metric_families

from common.queues import control, deletion
from common.queues.control import queue_episodes
from common.records.episodes import Episode
from tests.gradeq.dashboard.made import graded, plain_run, put_run, task
from tests.gradeq.dashboard.served import Site
from tests.support.processes import until


def listed(site, run, query=""):
    return [each["task_id"] for each in site.get(f"/api/runs/{run}/episodes?{query}").json["episodes"]]


def test_episodes_are_filtered_and_paged_in_the_order_of_the_tasks(site):
    async def make(store):
        tasks = [task(number) for number in range(12)]
        texts = {1: "The mean is -3.", 2: "The mean is **3**.\n\nNext, try 12 bins.", 3: "I cannot tell."}
        episodes = [await graded(each, texts.get(n, "The mean is 3.")) for n, each in enumerate(tasks)]
        episodes[4] = Episode(
            **episodes[4].model_dump(include={"id", "task_id", "variant", "repeat", "seed"}), status="error"
        )
        await put_run(store, "listed", tasks, episodes[::-1])

    site.store(make)
    assert listed(site, "listed", "per_page=5&page=3") == ["t10", "t11"]
    assert listed(site, "listed", "result=wrong") == ["t1", "t3"]
    assert listed(site, "listed", "result=wrong&outcome=failed") == ["t3"]
    assert listed(site, "listed", "diagnosis=sign") == ["t1"]
    assert (
        listed(site, "listed", "disagreement=any")
        == listed(site, "listed", "disagreement=last_number")
        == ["t2"]
    )
    assert listed(site, "listed", "status=error") == listed(site, "listed", "task=t4") == ["t4"]
    assert listed(site, "listed", "task=none") == listed(site, "listed", "variant=none") == []
    [variant] = site.get("/api/runs/listed").json["variants"]
    assert (variant["episodes"], variant["scored"], variant["accuracy"]) == (12, 11, pytest.approx(9 / 11))
    assert "past the end" in site.get("/runs/listed?page=9").text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/api/runs/nothing", None, 404, "no run named 'nothing'"),
        ("POST", "/api/runs/nothing/pause", None, 404, "no run named"),
        ("GET", "/api/runs/bad/episodes?page=0", None, 400, "page"),
        ("GET", "/api/runs/bad/episodes?stauts=error", None, 400, "stauts"),
        ("GET", "/api/runs/bad/episodes/x", None, 404, "no such episode"),
        ("POST", "/api/runs/bad/links", {"reviewer": " "}, 400, "reviewer"),
        ("POST", "/api/runs/bad/links", {"reviewer": "ann"}, 400, "no audit yet"),
        ("POST", "/api/grade", "{", 400, "JSON"),
        ("POST", "/api/grade", {"question": "q", "truth": "3"}, 400, "response"),
        ("POST", "/api/grade", {"question": "q", "truth": "1..5", "response": ""}, 400, "not a number"),
        ("POST", "/api/grade", {"question": "q", "truth": "3", "response": "3" * 200_001}, 400, "200000"),
        pytest.param("POST", "/api/grade", " " * (2 * 2**20 + 1), 413, "2 MB", id="too large"),
        ("GET", "/api/grade", None, 405, "Not Allowed"),
    ],
)
def test_a_bad_request_gets_one_message(site, method, path, body, status, words):
    site.store(lambda store: plain_run(store, "bad", created=1))
    reply = site.ask(method, path, body)
    assert reply.status == status
    assert words in reply.json["error"]


def test_a_response_is_graded_without_its_hidden_reasoning(site):
    response = "<think>Perhaps 0.9.</think>The share is **20%**.\n\nNext, try 5 bins."
    found = site.post("/api/grade", question="What is the share?", truth=0.2, response=response)
    assert (found["answer"], found["correct"], found["grades"]["last_number"]["match"]) == (
        "20%",
        True,
        False,
    )
    assert not site.post("/api/grade", question="What is it?", truth="100", response="It is 102.", rtol=0.01)[
        "correct"
    ]
    choice = {"question": "Which?", "choices": ["red", "blue"], "truth": "blue"}
    assert site.post("/api/grade", **choice, response="The answer is blue.")["correct"]


def test_the_list_follows_a_run_that_grows_is_cancelled_and_is_made_again(site):
    site.store(lambda store: plain_run(store, "again", right=2, wrong=0, created=1))
    assert listed(site, "again", "result=correct") == ["t0", "t1"]

    async def grow(store):
        await control.pause(store, "again")
        run = await store.run("again")
        await store.save_run(run.replace(variants=(run.variants[0].replace(model="agent"),)))
        await store.add_tasks("again", [task(2)])
        await queue_episodes(store, "again", [("t2:alpha:0", 0)])

    site.store(grow)
    until(lambda: listed(site, "again", "status=queued") == ["t2"])
    assert site.post("/api/runs/again/cancel").items() >= {"state": "cancelled", "episodes": 1}.items()
    until(lambda: listed(site, "again", "status=cancelled") == ["t2"])
    site.post("/api/runs/again/pause")
    retried = site.post("/api/runs/again/retry", cancelled=True)
    assert (retried["state"], retried["episodes"]) == ("paused", 1)

    async def replace(store):
        await deletion.delete(store, "again")
        await plain_run(store, "again", right=0, wrong=3, created=1)

    site.store(replace)
    until(lambda: site.ask("GET", "/api/runs/again").status == 200)
    until(lambda: listed(site, "again", "result=wrong") == ["t0", "t1", "t2"])


def test_a_stalled_client_holds_up_nobody(site):
    """Its events come to more than any socket's buffers hold."""
    count, variant = 4000, "v" * 2000

    async def queue(store):
        await put_run(store, "flood", [task(0)], [first := await graded(task(0), "3", variant=variant)])
        await control.pause(store, "flood")
        await queue_episodes(store, "flood", ((f"{first.id[:-1]}{n + 1}", n) for n in range(count)))

    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", site.port))
        stalled.sendall(b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        events = site.events()
        site.store(queue)
        site.post("/api/runs/flood/cancel")
        ended = []
        for name, data in events:
            if name == "episode" and data["run"] == "flood":
                ended.append(data["id"])
            if name == "status" and len(ended) >= count:
                break
        assert len(ended) == len(set(ended)) == count
        assert site.get("/api/runs/flood").json["state"] == "cancelled"
    site.store(lambda store: deletion.delete(store, "flood"))


def test_the_report_and_the_folder_hold_the_latest_labels(site):
    site.store(lambda store: plain_run(store, "files"))
    link = site.link("files", "ann")
    site.post(f"/api{link}/items/{site.get('/api' + link).json['next']}", correct=True, note="checked twice")
    report = site.get("/runs/files/files/report.html")
    assert "labels by people" in report.text
    assert "script-src" not in report.headers["Content-Security-Policy"]
    linked = report.text.partition('href="report_tasks/')[2].partition("#")[0]
    transcripts = site.get(f"/runs/files/files/report_tasks/{linked}")
    assert "The mean is -3." in transcripts.text and transcripts.headers["Content-Disposition"] == "inline"
    assert site.ask("GET", "/runs/files/files/report_tasks/..%2Freport.html").status == 404
    folder = zipfile.ZipFile(io.BytesIO(site.get("/runs/files/files/folder.zip").content))
    assert b"checked twice" in folder.read("files/labels.jsonl")
    assert len(site.get("/runs/files/files/episodes.jsonl").text.splitlines()) == 6
    assert site.ask("GET", "/runs/files/files/..%2Frun.json").status == 404


def test_metrics_are_for_prometheus(site):
    site.store(lambda store: plain_run(store, "measured"))
    site.get("/api/runs/measured")
    families = text_string_to_metric_families(site.get("/metrics").text)
    samples = {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
    assert samples["gradeq_episodes", "measured", "graded"] == 6
    assert samples["gradeq_queue_depth", "verifier"] == 0


def test_a_change_to_an_old_run_is_seen_while_no_run_is_running(tmp_path):
    async def make(store):
        for name in ("old", "new"):
            await put_run(store, name, [task(0)], [await graded(task(0), "The mean is 3.")])

    def old():
        return next((run for run in site.get("/api/runs").json["runs"] if run["name"] == "old"), None)

    with contextlib.closing(Site(tmp_path)) as site:
        site.store(make)
        beats = site.events("/live")
        before = until(lambda: next(beats)[1]["versions"].get("old"))
        site.store(lambda store: control.pause(store, "old", "for a test"))
        until(lambda: old()["paused"] == "for a test", 20)
        until(lambda: next(beats)[1]["versions"]["old"] != before, 20)
        beats.close()
        site.gradeq("delete", "old")
        until(lambda: old() is None, 20)
