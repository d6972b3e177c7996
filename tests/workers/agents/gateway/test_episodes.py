"""Gateway agents in real workers."""

import asyncio
import json
import sys
import venv
from pathlib import Path

import pytest

from common.errors import InputError
from common.records.settings import AgentSettings, SandboxSettings
from gradeq.config import load_config
from tests.support.model import Gate, code, refusal
from tests.support.pools import ROOT, Pools
from tests.support.processes import models, own_cluster, read_lines, until
from tests.support.streams import call
from workers.agents.gateway.trial import try_program
from workers.sandbox import Sandbox

WAYWARD = str(Path(__file__).with_name("wayward.py"))
ANSWER = "The answer is 3."


class Workers(Pools):
    def _start_worker(self, pool):
        agents = {
            "python": str(self.python),
            "agents.wayward.mode": "gateway",
            "agents.wayward.command": ["python", WAYWARD, "{prompt}"],
            "agents.wayward.env.TASKS": str(self.folder / "project/secret.jsonl"),
            "agents.wayward.readable": [str(self.folder / "project")],
            "agents.wayward.models.small": "cheap",
        }
        return self.worker(pool, wait=False, env={"OPENAI_API_KEY": "sk-of-the-worker"}, **agents)


@pytest.fixture(scope="module")
def workers(tmp_path_factory, bare_python):
    with own_cluster(tmp_path_factory.mktemp("gateway"), Workers) as workspace:
        workspace.python = bare_python
        (workspace.folder / "project").mkdir()
        workspace._workers = {pool: workspace._start_worker(pool) for pool in ("agent", "grading")}
        (workspace.folder / "run.toml").write_text('agent = "wayward"\nagent_models = "cheap"')
        yield workspace


def submit(workers, model, name, moods, *flags):
    tasks = workers.tasks({f"{mood} - what is the mean?": 3 for mood in moods}, f"{name}.jsonl")
    workers("submit", tasks, "--name", name, "--config", "run.toml", *models(model), *flags)


def results(workers, name):
    workers.settled(name)
    return workers.stored(name)


def test_an_agent_on_the_openai_sdk_is_compared_with_lambda_in_one_report(cluster, model):
    mean = "print(sum(map(int, open('data.csv').read().split()[1:])) / 4)"
    steps = [{"tool_calls": [call("python", {"code": source})]} for source in ("1 / 0", mean)]
    model.intercept = lambda it: [*steps, ANSWER][it.turn] if "tools" in it.body else None
    model.script = {"": [code(mean), ANSWER]}
    (cluster.folder / "c.toml").write_text(
        f"""models.agent.price = {{input = 1, output = 2}}
        [worker.agents.sdk]
        mode = "gateway"
        command = ["python", "{ROOT}/examples/agents/openai_sdk_agent.py"]"""
    )
    agents = ("--agent", "sdk", "--agent", "lambda", "--config", "c.toml")
    cluster("run", cluster.tasks({"What is the mean?": 3}), "--name", "both", *agents, *models(model))

    ours, theirs = cluster.episodes("both")
    assert (ours["correct"], ours["outcome"], ours["unprinted"]) == (True, "error_recovered", False)
    assert [(step["kind"], step["code"], step["output"]) for step in ours["steps"]] == [
        ("task", "1 / 0", ""),
        ("repair", mean, "3.0"),
        ("result", None, None),
    ]
    assert (ours["usage"]["programmer"]["calls"], theirs["correct"]) == (3, True)
    assert ours["usage"]["programmer"]["cost"] == pytest.approx(
        sum(s["tokens"]["cost"] for s in ours["steps"])
    )
    report = (cluster.folder / "runs/both/report.html").read_text()
    assert all(name in report for name in ("agent+sdk", "agent+lambda"))
    assert "ZeroDivisionError" in cluster("show", "both", ours["id"]).stdout
    cluster("export", "both", "--as", "sft")
    assert "<information>\n3.0" in str(
        read_lines(cluster.folder / "runs/both/sft.jsonl")[0]["messages"][4]["content"]
    )


def test_each_way_of_ending_is_recorded_and_only_the_agents_own_failures_are_graded(workers, model):
    def refusals(request):
        last = request.body["messages"][-1]["content"]
        known = {"Too long.": "context_length_exceeded", "Malformed.": "invalid_value"}
        if last == "Slow.":
            return asyncio.sleep(2)
        return refusal(400, known[last]) if last in known else None

    faults = {
        "crash": ("crashed", "exited with status 1"),
        "silent": ("crashed", "without printing an answer"),
        "flood": ("crashed", "over 1 MB to stdout"),
        "hang": ("time", "out of time"),
        "spin": ("time", "out of time"),
        "loop": ("steps", "before it answered"),
        "overflow": ("context", "exited with status 1"),
    }
    model.intercept, model.judge = refusals, '{"answer": "3"}'
    model.script = {"vague": ["We had 4 rows, 3 and 7 came up."], "": [ANSWER]}
    limits = ("--timeout", 1.5, "--no-model-time", "--max-steps", 4)
    submit(workers, model, "ends", [*faults, "recover", "vague", "rejected", "split", "embed"], *limits)
    *failed, recovered, vague, rejected, split, embedding = results(workers, "ends")

    for (mood, (reason, error)), episode in zip(faults.items(), failed, strict=True):
        assert (episode.status, episode.correct, episode.stop_reason) == ("graded", False, reason), mood
        assert error in episode.steps[-1].error
        assert ("answered 400" in (episode.stop_message or "")) == (mood == "overflow")
        assert "the last words" in episode.steps[-1].stderr
    assert "ZeroDivisionError" in workers("show", "ends", "0").stdout
    assert (recovered.correct, recovered.stop_reason) == (True, "answered")
    assert (vague.decided_by, vague.correct, len(vague.steps)) == ("lenient", True, 1)
    assert (rejected.status, split.status, embedding.status) == ("error", "error", "error")
    assert "does not serve POST /v1/embeddings" in embedding.error


def test_the_program_has_no_truth_no_real_key_and_no_way_to_the_model(workers, model):
    project = workers.folder / "project"
    task = {"question": f"snoop {model.url}/chat/completions - why?", "answer": "918273.645"}
    earlier = ("runs/old/run.json", "runs/old/tasks.jsonl", ".gradeq/redis/dump.rdb")
    for name in ("secret.jsonl", ".env", "tools/.env.local", *earlier):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(json.dumps(task))
    (project / "tools/prompt.txt").touch()
    workers("submit", project / "secret.jsonl", "--name", "secret", "--config", "run.toml", *models(model))
    [episode] = results(workers, "secret")
    found = json.loads(text := episode.steps[0].text)
    assert (found["tasks"], found["model"], found["files"]) == ("refused", "refused", [])
    assert found["project"] == ["prompt.txt"]
    assert "918273" not in text
    assert "sk-of-the-worker" not in text
    assert not [request for request in model.requests if request.body.get("model") != "judge"]


def test_its_outputs_are_kept_and_the_verifier_scores_code_that_no_session_could_repeat(workers, model):
    model.script = {"": [code("its_own_tool()"), ANSWER]}
    model.intercept = lambda it: (
        "<score>1</score><summary>Sound.</summary>" if it.model == "verifier" else None
    )
    workers._start_worker("verifier")
    task = {"question": "write - what is the mean?", "answer": "3", "outputs": ["out/*.csv"]}
    (workers.folder / "written.jsonl").write_text(json.dumps(task))
    flags = ("--config", "run.toml", "--verifier-model", "verifier", *models(model))
    workers("submit", "written.jsonl", "--name", "written", *flags)
    workers("wait", "written")
    [episode] = workers.episodes("written")
    assert ([file["name"] for file in episode["outputs"]], episode["restarts"]) == (["out/table.csv"], 0)
    assert [(step["output"], step["verdict"]["score"]) for step in episode["steps"]] == [
        ("It printed 3.", 1),
        (None, 1),
    ]


def test_calls_overlap_and_names_map_to_aliases(workers, model):
    model.script, model.latency = {"": [ANSWER]}, 2
    submit(workers, model, "overlap", ["parallel"])
    [episode] = results(workers, "overlap")
    assert sorted(request.model for request in model.paid()) == ["agent", "agent", "agent", "cheap"]
    assert len({request.body["seed"] for request in model.paid("agent")}) == 3
    assert model.peak_in_flight > 1
    assert (episode.correct, episode.usage["programmer"].calls, len(episode.steps)) == (True, 4, 4)
    assert 2 <= episode.time < 6


def test_at_the_programs_end_a_call_under_way_is_booked_and_one_that_waits_is_not_made(workers, model):
    model.script = {"": [ANSWER]}
    model.intercept = lambda it: asyncio.sleep(2, "It is 7.") if "Aside." in it.text else None
    (workers.folder / "one.toml").write_text('agent_models = "cheap"\nmodels.agent.max_concurrency = 1')
    tasks = workers.tasks({"hasty - what is the mean?": 3}, "hasty.jsonl")
    workers("submit", tasks, "--name", "hasty", "--agent", "wayward", "--config", "one.toml", *models(model))
    [episode] = results(workers, "hasty")
    assert episode.usage["programmer"].calls == len([it for it in model.requests if not it.is_ping]) == 2
    assert (episode.correct, [step.text for step in episode.steps]) == (True, [ANSWER])


def test_a_wait_for_the_limiter_trips_neither_the_clock_nor_the_programs_own_timeout(workers, model):
    model.script = {"": [ANSWER]}
    submit(workers, model, "slow", ["steady"], "--rpm", 9, "--timeout", 1.5, "--no-model-time")
    [episode] = results(workers, "slow")
    assert (episode.correct, episode.stop_reason) == (True, "answered")
    assert model.paid()[1].time - model.paid()[0].time > 5


def test_a_cap_pauses_the_run_and_a_resumed_episode_pays_for_no_call_twice(workers, model):
    model.script = {"": [ANSWER]}
    model.bill = lambda usage: usage.update(completion_tokens=400)
    submit(workers, model, "capped", ["steady"], "--max-tokens-total", 1300)
    assert workers.settled("capped").state == "paused"
    assert 0 < len(model.paid()) < 3
    workers("resume", "capped", "--max-tokens-total", 100_000)
    [episode] = results(workers, "capped")
    assert (episode.correct, len(episode.steps), len(model.paid())) == (True, 3, 3)


def test_pause_keeps_the_reply_under_way_and_cancel_ends_the_program(workers, model):
    model.script = {"": [ANSWER, gate := Gate(ANSWER), last := Gate(ANSWER)]}
    submit(workers, model, "steered", ["steady"])
    until(lambda: gate.reached)
    workers("pause", "steered")
    gate.opened.set()
    assert workers.settled("steered").state == "paused"
    workers("resume", "steered")
    until(lambda: last.reached)
    workers("cancel", "steered")
    last.opened.set()
    assert [episode.status for episode in results(workers, "steered")] == ["cancelled"]
    until(lambda: not list(workers.folder.glob(".cache/gradeq/sessions/*/*/data.csv")))
    assert len(model.requests) == 3


def test_after_a_workers_death_no_call_that_repeats_the_record_is_paid_for(workers, model):
    model.script = {"": [ANSWER]}
    model.intercept = lambda it: asyncio.sleep(300 if "Last." in it.text else 2 * ("Wide." in it.text))
    submit(workers, model, "death", ["steady", "fickle", "wide"])
    until(lambda: sum("Last." in request.text for request in model.requests) == 3)
    model.intercept = lambda request: None
    workers.kill_and_replace("agent")

    steady, fickle, wide = results(workers, "death")
    assert [(each.correct, len(each.steps), each.restarts) for each in (steady, fickle)] == [
        (True, 3, 0),
        (True, 3, 1),
    ]
    assert [each.usage["programmer"].calls for each in (steady, fickle)] == [3, 4]
    assert len(model.paid()) == 7 + wide.usage["programmer"].calls
    # Its four calls of two seconds overlapped, though their replies now came from the record.
    assert (wide.restarts, wide.usage["programmer"].calls, 2 <= wide.time < 6) == (1, 7, True)


def test_a_worker_declines_a_run_that_lacks_a_mapped_model(workers, model):
    workers("submit", workers.tasks({"Why?": 3}), "--name", "lacks", "--agent", "wayward", *models(model))
    reasons = until(lambda: [w.declined["lacks"] for w in workers.status().workers if "lacks" in w.declined])
    assert "calls the model cheap, which the run lacks" in reasons[0]


def test_the_settings_bring_mapped_models_into_the_run_and_refuse_the_network(tmp_path):
    table = '[worker.agents.own]\nmode = "gateway"\ncommand = ["x"]\n'
    (file := tmp_path / "c.toml").write_text(f'{table}models = {{small = "cheap"}}')
    assert load_config(file, {"agent": ["own"]}).run.agent_models == ("cheap",)
    assert load_config(file, {}).run.agent_models == ()
    for line in ("network = true", 'pass_env = ["OPENAI_API_KEY"]'):
        file.write_text(table + line)
        with pytest.raises(InputError, match="gets no network and no keys"):
            load_config(file, {})


def test_doctor_gives_the_agent_a_tiny_task(cluster, model, bare_python):
    model.script = {"numbers.csv": ["The mean is 17.25."]}
    (cluster.folder / "c.toml").write_text(
        f'worker.agents.own = {{mode = "gateway", command = ["{sys.executable}", "{WAYWARD}", "{{prompt}}"]}}'
    )
    flags = ("--config", "c.toml", "--model", "agent", "--base-url", model.url, "--python", bare_python)
    assert (
        "answered a tiny task with 'The mean is 17.25.', after 1 call"
        in cluster("doctor", *flags, expect=None).stdout
    )


async def test_a_program_that_lacks_something_is_told_which_entry_to_add(tmp_path, bare_python):
    venv.create(tmp_path / ".venv", symlinks=True)
    (next((tmp_path / ".venv/lib").glob("*/site-packages")) / "installed.py").touch()
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers/__init__.py").touch()
    (tmp_path / "my prompt.txt").touch()
    script = tmp_path / "agent.py"
    script.write_text(f"import installed, helpers\nopen('{tmp_path}/my prompt.txt')\nimport absent")
    agent = AgentSettings(mode="gateway", command=[str(tmp_path / ".venv/bin/python"), str(script)])
    async with Sandbox.start(SandboxSettings(python=bare_python), tmp_path / "sessions") as sandbox:
        for lacking in (tmp_path / "helpers", tmp_path / "my prompt.txt"):
            with pytest.raises(
                InputError, match=rf'Add "{lacking}" to `readable` under \[worker.agents.own\]'
            ):
                await try_program(sandbox, "own", agent)
            agent = agent.replace(readable=(*agent.readable, lacking))
        with pytest.raises(InputError, match=r"The module absent is not installed for .*\.venv"):
            await try_program(sandbox, "own", agent)
        (keys := tmp_path / ".env").touch()
        script.write_text(f"try: open('{keys}')\nexcept OSError as error: print(error)")
        with pytest.raises(InputError, match=f"without calling a model.* must do without {keys}") as refused:
            await try_program(sandbox, "own", agent)
        assert "`readable`" not in str(refused.value)
