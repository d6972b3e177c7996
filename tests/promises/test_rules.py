"""A run that the first release began keeps its name and its match rules. The names were printed by it."""

import json
import tomllib

import pytest

from common.errors import InputError
from common.queues.control import put_episodes
from common.records.settings import RunSettings
from grading.match import answers
from producer.planning.plan import plan_run
from producer.planning.submit import prepare
from producer.tasks.load import load_tasks
from tests.promises.dump import restore
from tests.promises.releases import RELEASES
from tests.promises.runs import SCRIPT, TASKS
from tests.support.processes import models

BEES = "question,answer\nHow many bees?,850\n"
OWN = "question,answer,atol,accept\nHow many bees?,850,5,900\n"


def planned(file, content, **given):
    file.write_text(content)
    settings = RunSettings(tasks=str(file), model="m", base_url="http://localhost:1/v1", **given)
    return settings, load_tasks(settings, answers)


@pytest.mark.parametrize(
    ("given", "name"), [({}, "bees-31c81c"), ({"rtol": 0.03}, "bees-31c81c"), ({"rtol": 0.01}, "bees-37e2eb")]
)
def test_default_names_are_those_of_the_first_release(tmp_path, given, name):
    settings, chosen = planned(tmp_path / "bees.csv", BEES, **given)
    assert plan_run(settings, chosen.tasks, None).name == name


def test_the_new_columns_count_in_a_name_unless_the_run_began_without_them(cluster):
    settings, chosen = planned(cluster.folder / "own.csv", OWN)
    fresh = plan_run(settings, chosen.tasks, None)
    assert fresh.name != "own-31c81c"

    async def resumed(store, stored, name=None):
        await store.save_run(stored)
        await store.add_tasks(stored.name, [task.replace(atol=None, accept=()) for task in chosen.tasks])
        return await prepare(store, settings, chosen, name)

    old = fresh.replace(name="own-31c81c", rules_version=1, first_rules_version=1)
    submission = cluster.in_store(lambda store: resumed(store, old))
    assert (submission.run.name, submission.run.rules.version, submission.new_tasks) == (old.name, 1, [])
    with pytest.raises(InputError, match="had another question, data or answer"):
        cluster.in_store(lambda store: resumed(store, fresh, fresh.name))


def test_a_run_with_a_prompt_of_the_users_resumes_under_its_first_name(cluster, monkeypatch):
    monkeypatch.chdir(cluster.folder)
    mine = cluster.folder / "mine"
    mine.mkdir()
    (mine / "task.md").write_text("Be brief.")
    settings, chosen = planned(cluster.folder / "bees.csv", BEES, prompts="mine")
    prompts = json.loads((RELEASES[0] / "run/run.json").read_text())["prompts"] | {"task": "Be brief."}
    old = plan_run(settings, chosen.tasks, "bees-4d4dd0")
    old = old.replace(prompts=prompts, rules_version=1, first_rules_version=1)

    def prepared():
        return cluster.in_store(lambda store: prepare(store, settings, chosen, None))

    for _ in range(2):
        cluster.in_store(lambda store, run=old: store.save_run(run))
        old = prepared().run
        assert (old.name, old.prompts) == ("bees-4d4dd0", prompts)

    (mine / "task.md").write_text("Be very brief.")
    (mine / "nudge.md").write_text("Well?")
    edited = prepared()
    assert edited.stored is None
    cluster.in_store(lambda store: store.save_run(edited.run))
    (mine / "nudge.md").unlink()
    assert prepared().stored is None


def test_a_stated_default_tolerance_does_not_resume_a_run_without_it(cluster):
    settings, chosen = planned(cluster.folder / "bees.csv", BEES)
    cluster.in_store(lambda store: store.save_run(plan_run(settings, chosen.tasks, None)))
    with pytest.raises(InputError, match=r"without --rtol 0\.03"):
        cluster.in_store(lambda store: prepare(store, settings.replace(rtol=0.03), chosen, None))


def test_an_old_run_goes_on_under_its_rules_until_it_is_regraded(cluster, redis_server, model):
    restore(redis_server.client, RELEASES[0] / "redis.jsonl")
    model.script = SCRIPT | {"How many bees?": ["The answer is 860."]}
    tasks = cluster.tasks({next(iter(TASKS)): 3, "How many bees?": 850})
    done = cluster("run", tasks, *models(model), "--name", "unfinished", "--any-packages")
    assert "keeps version 1 of the match rules" in done.stderr
    assert [episode["correct"] for episode in cluster.episodes("unfinished")] == [True] * 4
    cluster("export", "unfinished", "--out", "before")

    done = cluster("regrade", "unfinished")
    assert "moves from version 1" in done.stderr
    counted = [it for it in cluster.episodes("unfinished") if it["task_id"] == "1"]
    assert [(it["correct"], it["grades"]["blind"]["rule"]) for it in counted] == [
        (False, "exact (a count)")
    ] * 2
    compared = cluster("compare", "before", "runs/unfinished", expect=None)
    assert "different protocols, tolerances or match rules" in compared.stdout + compared.stderr


def test_graded_files_keep_their_name_and_a_stated_tolerance_gets_another(cluster):
    (cluster.folder / "said.csv").write_text("question,truth,response\nHow many bees?,850,860\n")
    cluster("grade", "said.csv", "--out", "plain")
    cluster("grade", "said.csv", "--rtol", 0.03, "--out", "stated")
    folders = [cluster.folder / "plain", cluster.folder / "stated"]
    plain, stated = (json.loads((folder / "summary.json").read_text()) for folder in folders)
    assert plain["run"] == "said-aa3fcb4d" != stated["run"]
    assert (plain["tasks_by_rule"], plain["variants"][0]["accuracy"]) == ({"exact (a count)": 1}, 0)
    assert (stated["tasks_by_rule"], stated["variants"][0]["accuracy"]) == ({"within 3% (--rtol)": 1}, 1)
    assert [tomllib.loads((it / "config.toml").read_text()).get("rtol") for it in folders] == [None, 0.03]


def test_responses_whose_reasoning_the_first_release_kept_resume_its_run(cluster):
    def write(reply):
        row = {"question": "How many bees?", "truth": 850, "response": reply, "label": True}
        (cluster.folder / "bees.jsonl").write_text(json.dumps(row))

    async def as_first_stored(store):
        run = await store.run("now")
        [episode], tasks = [it async for it in store.episodes("now")], [it async for it in store.tasks("now")]
        versions = run.versions | {"responses": "an earlier digest"}
        await store.save_run(
            run.replace(name="old", versions=versions, rules_version=1, first_rules_version=1)
        )
        await store.add_tasks("old", tasks)
        await store.add_labels("old", await store.labels("now"))
        await put_episodes(store, "old", [episode.replace(steps=(episode.steps[0].replace(text=reply),))])

    write(reply := "[THINK]It may be 900.[/THINK]There are 850.")
    cluster("grade", "bees.jsonl", "--name", "now")
    cluster.in_store(as_first_stored)
    assert "of which it already had 1" in cluster("grade", "bees.jsonl", "--name", "old").stderr
    write(reply.replace("850", "860"))
    assert "with other tasks, responses" in cluster("grade", "bees.jsonl", "--name", "old", expect=2).stderr
