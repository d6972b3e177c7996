"""What a release stored still opens, and what it offered is still there. Never edit a fixture."""

import csv
import json
import shutil

import pytest

from common.records.base import FORMAT
from common.store.migration import STORE_FORMAT
from gradeq.config import load_config
from tests.promises.dump import read_dump
from tests.promises.interface import answers, interface
from tests.promises.releases import RELEASES, assert_whole, holds, open_store, run_folders
from tests.promises.runs import SCRIPT, TASKS, other_roles
from tests.support.processes import models, read_lines

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
since_the_second = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)


def assert_nothing_lost(release, now):
    then = json.loads((release / "interface.json").read_text())
    assert not {part: lost for part in now if (lost := set(then.get(part, ())) - set(now[part]))}


def verdicts(folder):
    """The labels' columns hold what the history of labels, settlements and undoing comes to."""
    with (folder / "results.csv").open(encoding="utf-8-sig") as sheet:
        return {it["id"]: (it["correct"], it["score"], it["label_model"]) for it in csv.DictReader(sheet)}


def test_the_present_formats_have_their_fixtures():
    assert json.loads((RELEASES[-1] / "run/run.json").read_text())["format"] == FORMAT
    assert [b"SET", b"gq:format", b"%d" % STORE_FORMAT] in read_dump(RELEASES[-1] / "redis.jsonl")


@each_release
def test_the_interface_has_lost_nothing(release, laptop):
    copies = {}
    for name, stored in run_folders(release).items():
        copies[name] = shutil.copytree(
            stored, laptop.folder / name, ignore=shutil.ignore_patterns("results.csv")
        )
        laptop("report", copies[name])
        load_config(stored / "config.toml", {})
        assert not (stored / "results.csv").exists() or verdicts(copies[name]) == verdicts(stored)
    assert_nothing_lost(release, interface(*copies.values()))
    summary = json.loads((copies["finished"] / "summary.json").read_text())
    assert [it["accuracy"] for it in summary["variants"]] == [0.5, 0.5]


@each_release
def test_a_run_folder_opens_whole(release, cluster):
    for name, stored in run_folders(release).items():
        cluster("import", stored)
        cluster("export", name)
        assert_whole(cluster.folder / "runs" / name, stored)


@each_release
def test_redis_data_opens_whole_and_its_unfinished_run_goes_on(release, cluster, redis_server, model):
    open_store(release, cluster, redis_server)
    for name, stored in run_folders(release).items():
        cluster("export", name)
        assert_whole(cluster.folder / "runs" / name, stored)

    model.script, total = SCRIPT, cluster.status("unfinished").total
    cluster(
        "run", cluster.tasks(TASKS), *models(model), "--limit", 1, "--name", "unfinished", "--any-packages"
    )
    episodes = cluster.episodes("unfinished")
    assert [episode["correct"] for episode in episodes] == [True] * total
    # Of each variant, one episode is a step in and one has not begun. No reply is paid for again.
    variants = len({episode["variant"] for episode in episodes})
    assert sorted(request.turn for request in model.paid()) == sorted([0, 1, 1, 2, 2] * variants)


@since_the_second
def test_programs_and_graders_are_given_all_that_they_were(release, cluster, redis_server, model):
    open_store(release, cluster, redis_server)
    assert_nothing_lost(release, answers(cluster))

    model.intercept = other_roles
    cluster("regrade", "graders", "--judge-model", "judge", "--base-url", model.url)
    [now], [then] = cluster.episodes("graders"), read_lines(release / "graders/episodes.jsonl")
    assert len(now["earlier_gradings"]) == len(then["earlier_gradings"]) + 1
    # This grader's reason is the case that it was given.
    assert holds(*(json.loads(episode["grades"]["given"]["reason"]) for episode in (now, then)))
    assert (now["correct"], now["score"]) == (False, 0.25)
    assert holds(now["grades"]["rubric"], then["grades"]["rubric"])
    assert not model.paid(), "the rubric has the version that it had, so its grade stands"
