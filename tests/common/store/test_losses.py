"""Redis loses its last writes, or whole keys."""

import json

import pytest

from common.records.episodes import Step
from tests.support.model import Gate, code, refusal
from tests.support.processes import models, own_cluster, until

ANSWER = "The answer is 3."


@pytest.fixture(scope="module")
def space(tmp_path_factory, bare_python):
    with own_cluster(tmp_path_factory.mktemp("losses")) as workspace:
        workspace.worker_settings |= {"python": str(bare_python), "lease_seconds": 4}
        workspace.worker("grading", wait=False)
        workspace.worker("agent", concurrency=2)
        yield workspace


def submit(space, model, name, *flags):
    tasks = space.tasks({f"What is the mean? {cue}": 3 for cue in model.script})
    return space("submit", tasks, *models(model), "--name", name, *flags)


def test_lost_steps_results_and_spending_are_written_again(space, model):
    first, last = Gate(code("print(2)")), Gate(ANSWER)
    model.script = {
        "[long]": [code("print(1)"), first, code("print(3)"), last],
        "[short]": [code(1), first, ANSWER],
    }
    submit(space, model, "crashed")
    until(lambda: first.reached == 2)
    with space.server.losing_writes():
        first.opened.set()
        until(lambda: last.reached and space.status("crashed").counts["graded"])
    until(lambda: [len(episode.steps) for episode in space.stored("crashed")] == [3, 3])
    assert space.status("crashed").spent.calls == 6

    last.opened.set()
    status = space.settled("crashed")
    assert [episode.correct for episode in space.stored("crashed")] == [True, True]
    assert (status.spent.calls, len(model.requests), status.unconfirmed.total) == (7, 7, 0)
    assert not space.server.client.keys("gq:calls:*")


@pytest.mark.parametrize("parents", [{0: None, 2: 1}, {1: 0}, {0: 1, 1: 0}], ids=["gap", "no_first", "loop"])
def test_an_episode_whose_journal_has_a_gap_starts_again(space, model, parents):
    name, gate = f"gap{len(parents)}{max(parents)}", Gate(ANSWER)
    model.script = {"[a]": [code("print(1)"), code("print(2)"), gate]}
    submit(space, model, name, "--repeats", 3)
    until(lambda: gate.reached == 2)
    for index, parent in parents.items():
        step = Step(index=index, kind="task", parent=parent, text=code(1), code="1", output="1\n")
        space.server.client.hset(
            f"gq:run:{name}:journal:agent:0:agent:2", f"step:{index}", step.model_dump_json()
        )
    gate.opened.set()
    space.settled(name)
    episode = space.stored(name)[2]
    assert (episode.correct, episode.restarts) == (True, 1)
    assert [step.parent for step in episode.steps] == [None, 0, 1]


PARTS = {
    "meta": "settings",
    "tasks": "tasks",
    "episodes": "transcripts",
    "briefs": "index of tasks",
    "task_order": "index of tasks",
    "statuses": "list of episodes",
    "counts": "list of episodes",
    "summaries": "summaries",
    "gq:queues:agent": "agent queue",
    "gq:runs": "place in the list of runs",
}


def half_finished(space, model, name):
    """Two episodes are graded, two are in the middle of a call, and two wait."""
    gate = Gate(ANSWER)
    model.script = {"[a]": [code("print(3)"), ANSWER], "[b]": [code("print(3)"), ANSWER]}
    submit(space, model, name)
    space.settled(name)
    model.script = {cue: [replies[0], gate] for cue, replies in model.script.items()}
    submit(space, model, name, "--repeats", 3)
    until(lambda: gate.reached == 2)
    return gate


def assert_finished(space, name):
    assert space.settled(name).counts["graded"] == 6
    assert [episode.correct for episode in space.stored(name)] == [True] * 6
    space("delete", name)


@pytest.mark.parametrize("part", PARTS)
def test_a_lost_part_of_a_run_is_named_and_the_same_command_finishes(space, model, part):
    gate = half_finished(space, model, name := part.replace(":", "-"))
    assert space.server.client.delete(part if ":" in part else f"gq:run:{name}:{part}")
    assert f"Redis has lost the {PARTS[part]} of run {name}" in space("wait", name, expect=1).stderr
    # With only its queue unlisted, the run could end by the jobs that the worker has already seen.
    if part != "gq:queues:agent":
        gate.opened.set()
    assert f"has lost the {PARTS[part]} of run" in submit(space, model, name, "--repeats", 3).stderr
    gate.opened.set()
    assert_finished(space, name)
    if PARTS[part] not in ("settings", "transcripts"):
        assert len(model.paid()) <= 12 + 2


@pytest.mark.parametrize("part", ["counts", "summaries", "changes"])
def test_the_last_part_of_a_lost_run_does_not_get_into_the_next(space, model, part):
    client, name = space.server.client, f"only-{part}"
    model.script = {"[a]": [ANSWER], "[b]": [ANSWER]}
    submit(space, model, name, "--repeats", 4)
    space.settled(name)
    kept = f"gq:run:{name}:{part}".encode()
    client.delete(*set(client.keys(f"gq:run:{name}:*")) - {kept})
    assert client.exists(kept)
    submit(space, model, name, "--repeats", 3)
    assert space.settled(name).counts["graded"] == client.hlen(f"gq:run:{name}:summaries") == 6
    assert len(set(client.lrange(f"gq:run:{name}:changes", 0, -1))) == 6
    assert_finished(space, name)


def test_a_command_takes_its_lost_lease_again(space, model):
    def lose_the_lease(_):
        model.intercept = lambda _: None
        lost.append(client.delete(*client.keys("gq:lease:command*")))
        return refusal(500, "server_error", "Try again.")

    client, lost = space.server.client, []
    model.script, model.intercept = {"mean": [ANSWER]}, lose_the_lease
    tasks = space.tasks({"What is the mean?": 3})
    space("run", tasks, *models(model), "--sandbox", "none", "--name", "checked", "--repeats", 6)
    assert lost[0] == 1
    assert not client.keys("gq:lease:command*")
    assert_finished(space, "checked")


def test_a_name_that_is_a_pattern_touches_no_other_run(space, model):
    model.script = {"[a]": [ANSWER], "[b]": [ANSWER]}
    submit(space, model, "other", "--repeats", 3)
    space.settled("other")
    for name in ("*", "othe?", "other:queue"):
        refused = space("submit", "tasks.jsonl", *models(model), "--name", name, expect=2)
        assert "cannot name a run" in refused.stderr
    assert_finished(space, "other")


@pytest.mark.parametrize(
    "patterns",
    [
        ["gq:lease:*"],
        ["gq:deadlines", "gq:workers", "gq:format", "gq:writes:*", "gq:bucket*", "gq:finished"],
        ["gq:run:*:holds", "gq:run:*:holders:*", "gq:run:*:journal:*", "gq:run:*:changes"],
        ["arq:*"],
    ],
    ids=["leases", "cluster", "work_in_hand", "jobs"],
)
def test_other_lost_keys_cost_only_time(space, model, patterns):
    gate = half_finished(space, model, "minor")
    assert space.server.client.delete(*(key for each in patterns for key in space.server.client.keys(each)))
    assert json.loads(space("status", "--json").stdout)
    gate.opened.set()
    space.settled("minor")
    assert space.status("minor").spent.calls == len(model.paid())
    assert abs(float(space.server.client.hget("gq:run:minor:meta", "held_tokens"))) < 0.5
    assert not space.server.client.keys("gq:calls:*")
    assert_finished(space, "minor")


def test_a_redis_that_evicts_is_warned_of_and_its_run_can_be_finished(space, model):
    client = space.server.client
    client.config_set("maxmemory-policy", "allkeys-lru")
    gate = half_finished(space, model, "evicted")
    assert "Redis drops keys when it is full" in submit(space, model, "evicted", "--repeats", 3).stderr
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 2**20)
    until(
        lambda: (
            client.set(f"filler:{client.time()}", bytes(2**17)) and not client.exists("gq:run:evicted:tasks")
        )
    )
    gate.opened.set()
    space("wait", "evicted", expect=None)
    client.config_set("maxmemory", 0)
    client.config_set("maxmemory-policy", "noeviction")
    submit(space, model, "evicted", "--repeats", 3)
    assert_finished(space, "evicted")
