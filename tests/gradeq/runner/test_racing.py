"""Commands that change one run at the same time, or that stop half way."""

import asyncio
import contextvars
import json

import pytest

from common.errors import GradeqError
from common.queues import control, deletion
from common.records.episodes import GradingRules
from common.records.settings import RunSettings
from common.store.locks import run_lock
from common.store.redis_store import Store
from gradeq.dashboard.run_index import Indexes
from gradeq.exports.run_folder import export_run
from producer.planning.merge import regraded
from tests.support.processes import models, read_lines, until

SIX = [f"What is the mean? ({number})" for number in range(6)]


def together(space, *commands):
    started = [space.start(*command) for command in commands]
    statuses = [process.wait() for process in started]
    assert not any("Traceback" in process.log.read_text() for process in started)
    return statuses


def test_of_two_runs_with_other_truths_one_is_refused_and_the_other_is_right(cluster, model, bare_python):
    model.script = {"[a]": ["The answer is 3."], "[b]": ["The answer is 7."]}
    flags = (*models(model), "--name", "x", "--python", bare_python)
    files = [
        cluster.tasks({f"{question} [{mark}]": truth for question in SIX}, f"{mark}.jsonl")
        for mark, truth in (("a", 3), ("b", 7))
    ]
    assert sorted(together(cluster, *(("run", file, *flags) for file in files))) == [0, 2]
    assert [episode["correct"] for episode in cluster.episodes("x")] == [True] * 6


def test_commands_that_add_to_a_run_lose_nothing_of_each_other(cluster, model):
    tasks, flags = cluster.tasks(dict.fromkeys(SIX, 3)), ("--base-url", model.url, "--name", "x")
    cluster("submit", tasks, "--model", "first", *flags)
    adding = [("submit", tasks, "--model", f"model-{number}", *flags) for number in range(4)]
    limiting = [("resume", "x", "--rpm", 77), ("resume", "x", "--max-tokens-total", 9000)]
    assert together(cluster, *adding, *limiting) == [0] * 6
    run = cluster.in_store(lambda store: store.run("x"))
    assert (len(run.variants), run.settings.rpm, run.settings.max_tokens_total) == (5, 77, 9000)
    assert len(cluster.stored("x")) == 30


def test_a_command_that_was_killed_holds_up_nobody(cluster, redis_server, model):
    tasks = cluster.tasks(dict.fromkeys(SIX, 3))
    model.latency = 600
    killed = cluster.start("run", tasks, *models(model), "--name", "x", "--sandbox", "none")
    until(lambda: redis_server.client.exists("gq:lock:x"))
    killed.kill()
    killed.wait()
    assert "Waiting for it" not in cluster("submit", tasks, *models(model), "--name", "x").stderr
    assert not redis_server.client.exists("gq:lock:x")


def test_a_command_that_was_passed_while_frozen_writes_nothing(cluster, redis_server, model):
    cluster("submit", cluster.tasks(dict.fromkeys(SIX, 3)), *models(model), "--name", "x")

    async def set_rate(store, rpm, meanwhile=None):
        async with run_lock(store, "x"):
            run = await store.run("x")
            if meanwhile:
                redis_server.client.hset("gq:lock:x", "deadline", 0)
                await asyncio.create_task(meanwhile, context=contextvars.Context())
            await control.resume(store, run.replace(settings=run.settings.replace(rpm=rpm)))

    with pytest.raises(GradeqError, match="Give it again"):
        cluster.in_store(lambda store: set_rate(store, 1, set_rate(store, 2)))

    async def delete(store):
        async with run_lock(store, "x"):
            redis_server.client.hset("gq:lock:x", "holder", "another command")
            await deletion.remove_parts(store, "x")

    with pytest.raises(GradeqError, match="Give it again"):
        cluster.in_store(delete)
    assert len(cluster.stored("x")) == 6
    assert cluster.in_store(lambda store: store.run("x")).settings.rpm == 2


@pytest.fixture
def off_by_two_percent(cluster, build):
    """The run `r`, whose four answers pass by the default tolerance only."""
    steps = (build.episode(0, "1").steps[0].replace(text="The answer is 10.2."),)
    rules = GradingRules()
    folder = build.folder([build.episode(task, "1", rules=rules, steps=steps) for task in range(4)])
    cluster("import", folder.path, "--name", "r")
    return cluster


async def tighten(store):
    await control.regrade(store, regraded(await store.run("r"), RunSettings(rtol=0.001)))


def begin_regrade(cluster):
    cluster.in_store(tighten)


def reported(cluster, source="r"):
    """The tolerance that the report states, and how many episodes it scores and passes."""
    summary = json.loads(cluster("report", source, "--json").stdout)
    return summary["rtol"], summary["variants"][0]["scored"], summary["variants"][0]["correct"]


def test_a_cancelled_regrade_shows_no_old_grade_under_its_rules(off_by_two_percent):
    cluster = off_by_two_percent
    begin_regrade(cluster)
    assert reported(cluster) == (0.001, 0, 0)
    cluster("cancel", "r")
    assert (reported(cluster), cluster.status("r").counts["cancelled"]) == ((0.001, 0, 0), 4)
    for episode in cluster.episodes("r"):
        assert (episode["grades"], episode["earlier_gradings"][0]["correct"]) == ({}, True)

    cluster("import", "runs/r", "--name", "copy")
    cluster.worker("grading")
    cluster("regrade", "copy")
    cluster("regrade", "r", "--rtol", 0.03)
    assert (reported(cluster, "copy"), reported(cluster)) == ((0.001, 4, 0), (0.03, 4, 4))
    assert [len(episode["earlier_gradings"]) for episode in cluster.episodes("copy")] == [1] * 4


@pytest.mark.parametrize(("then", "expected"), [("cancel", (0.03, 4, 4)), ("regrade", (0.005, 4, 0))])
def test_a_regrade_that_died_before_it_began_has_changed_no_rule(
    off_by_two_percent, monkeypatch, then, expected
):
    monkeypatch.setattr("common.store.redis_store.Store.save_run", None)
    with pytest.raises(TypeError):
        begin_regrade(cluster := off_by_two_percent)
    assert "gradeq regrade" in cluster.status("r").paused
    cluster(then, "r", *(("--rtol", 0.005) if then == "regrade" else ()))
    assert reported(cluster) == expected


def test_a_folder_whose_grades_are_by_other_rules_scores_none_of_them(cli, build):
    folder = build.folder([build.episode(0, "1", rules=GradingRules())], rtol=0.001)
    summary = json.loads(cli("report", folder.path, "--json").stdout)
    assert (summary["variants"][0]["scored"], "other rules" in summary["errors"][0]["error"]) == (0, True)
    assert read_lines(folder.path / "episodes.jsonl")[0]["correct"]


def test_an_import_cannot_change_a_truth(off_by_two_percent, build):
    folder = build.folder([build.episode(0, "1")], [build.task(0, truth="99")])
    refused = off_by_two_percent("import", folder.path, "--name", "r", expect=2)
    assert "another question, data or answer" in refused.stderr


def before_next(monkeypatch, reading, change):
    """Another command makes its change just before the store's episodes or summaries are next read."""
    read = getattr(Store, reading)

    async def late(store, *arguments):
        monkeypatch.setattr(Store, reading, read)
        await change(store)
        async for each in read(store, *arguments):
            yield each

    monkeypatch.setattr(Store, reading, late)


def test_an_export_is_whole_if_the_run_is_regraded_or_grows_meanwhile(off_by_two_percent, build, monkeypatch):
    async def grow(store):
        await store.add_tasks("r", [build.task(4)])
        await control.put_episodes(store, "r", [build.episode(4, "1")])

    for change, expected in ((grow, (0.03, 4, 4)), (tighten, (0.001, 5, 0))):
        before_next(monkeypatch, "episodes", change)
        _, summary = off_by_two_percent.in_store(lambda store: export_run(store, "r", build.root / "out"))
        assert (summary["rtol"], summary["episodes"], summary["variants"][0]["scored"]) == expected


def test_the_dashboard_takes_new_rules_with_the_first_grades_that_it_reads(off_by_two_percent, monkeypatch):
    before_next(monkeypatch, "unordered_summaries", tighten)
    index = off_by_two_percent.in_store(lambda store: Indexes(store).get("r"))
    assert (index.run.rules.rtol, {row.status for row in index.episodes.rows}) == (0.001, {"grading"})
    assert "0.1%" in index.tasks["0"].rule_in_words


def test_a_graded_episode_that_arrives_during_a_scan_keeps_its_grade(off_by_two_percent, build):
    async def scan(store):
        await store.add_tasks("r", [build.task(4), build.task(5)])
        await control.put_episodes(store, "r", [build.episode(4, "1").replace(status="error")])
        pages = store.unordered_summaries("r")
        await anext(pages)
        await control.put_episodes(store, "r", [build.episode(5, "1")])
        return {each.task_id: each.status async for page in pages for each in page}

    assert off_by_two_percent.in_store(scan) == {"4": "error", "5": "graded"}


def test_a_run_that_was_half_deleted_keeps_no_grade_for_new_truths(off_by_two_percent, build, monkeypatch):
    async def die_at_the_scan(store):
        call = store.connection.call
        monkeypatch.setattr(store.connection, "call", lambda *it: None if it[0] == "SCAN" else call(*it))
        await deletion.delete(store, "r")

    with pytest.raises(TypeError):
        (cluster := off_by_two_percent).in_store(die_at_the_scan)
    folder = build.folder([build.episode(0, "0")], [build.task(0, truth="99")])
    cluster("import", folder.path, "--name", "r")
    assert reported(cluster) == (0.03, 1, 0)
