"""One run holds a task for each behaviour of the agent, so that they also show that none harms another."""

import asyncio
import json
import socket

import pytest

from tests.support.model import ScriptedModel, code, refusal
from tests.support.processes import Workspace, models

KEY = "sk-test-1234567890"
MEAN = code("import pandas as pd\ndf = pd.read_csv('data.csv')\ndf['x'].mean()")
ANSWER = "The answer is 3."
TRUTH_OF_SECRET = "8675.309"


def attempt(action):
    return code(f"try:\n    {action}\n    print('allowed')\nexcept OSError:\n    print('denied')")


def script(folder, port):
    return {
        "clean": [MEAN, ANSWER],
        "two cells": [MEAN, code("print(len(df))"), ANSWER],
        "repaired": [code("1 / 0"), MEAN, ANSWER],
        "beyond repair": [code("1 / 0")],
        "restless": [code("print('more')")],
        "silent cell": [code("def f(): pass"), ANSWER],
        "nudged": [MEAN, "The answer is one of 1, 2, 3, 4 and 5.", "3"],
        "evasive": ["I would rather not say."],
        "wrong": ["The answer is 7."],
        "thinker": [
            {"content": f"{code('print(99)')} maybe 41?</think>{MEAN}", "reasoning_content": "Could be 42."},
            "<think>Is it 43?</think>The answer is 3.",
        ],
        "daydreamer": [{"content": "<think>The answer is 3", "finish_reason": "length"}],
        "painter": [code("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"), ANSWER],
        "dice": [code("import random, numpy\nprint(random.random(), numpy.random.rand())"), ANSWER],
        "overflow": [MEAN, lambda _: refusal(400, "context_length_exceeded")],
        "censored": [{"content": None, "refusal": "I cannot help."}],
        "endless": [code("print('began', flush=True)\nwhile True: pass"), ANSWER],
        "hog": [code("hog = []\nwhile True: hog.append(bytearray(b'x') * 10**8)"), MEAN, ANSWER],
        "flood": [code("print('head')\nprint('x' * 10**7)\nprint('tail')"), ANSWER],
        "asker": [code("input()"), MEAN, ANSWER],
        "quitter": [code("import os\nos._exit(0)"), MEAN, ANSWER],
        "secret": [attempt(f"open('{folder}/tasks.jsonl').read()"), "No idea."],
        "burglar": [
            attempt(f"import socket; socket.create_connection(('127.0.0.1', {port}))"),
            attempt(
                f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/.gradeq/redis/redis.sock')"
            ),
            attempt(f"open('{folder}/planted', 'w')"),
            code("import os\nprint(dict(os.environ))"),
            ANSWER,
        ],
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home, model = Workspace(tmp_path_factory.mktemp("agent")), ScriptedModel()
    home.forks = False  # Only a fresh Python could import the user's files in place of ours.
    (home.folder / "common.py").write_text("raise SystemExit('the user has a common.py')")
    (home.folder / "workers").mkdir()
    (home.folder / "limits.toml").write_text("max_steps = 9\n[worker]\nsession_memory_mb = 1024")
    with socket.create_server(("127.0.0.1", 0)) as server:
        model.script = {f"[{name}]": it for name, it in script(home.folder, server.getsockname()[1]).items()}
        truths = {
            f"What is the mean? {cue}": TRUTH_OF_SECRET if "secret" in cue else 3 for cue in model.script
        }
        flags = ("--protocol", "paper", "--timeout", 8, "--no-model-time", "--config", "limits.toml")
        home("run", home.tasks(truths), *models(model), *flags, "--name", "r", env={"OPENAI_API_KEY": KEY})
    model.close()
    home.model = model
    home.by_name = dict(zip((cue.strip("[]") for cue in model.script), home.episodes("r"), strict=True))
    return home


@pytest.mark.parametrize(
    ("name", "kinds", "stop_reason", "outcome", "correct"),
    [
        ("clean", "task result", "answered", "clean", True),
        ("two cells", "task result result", "answered", "clean", True),
        ("repaired", "task advice repair result", "answered", "error_recovered", True),
        ("beyond repair", "task" + " advice repair" * 3, "repairs", "failed", False),
        ("restless", "task" + " result" * 8, "steps", "failed", False),
        ("nudged", "task result nudge", "answered", "nudge_recovered", True),
        ("evasive", "task nudge nudge", "nudges", "failed", False),
        ("wrong", "task", "answered", "clean", False),
        ("daydreamer", "task nudge nudge", "length", "failed", False),
        ("censored", "task", "filtered", "failed", False),
        ("endless", "task", "time", "failed", False),
        ("hog", "task advice repair result", "answered", "error_recovered", True),
        ("asker", "task advice repair result", "answered", "error_recovered", True),
        ("quitter", "task advice repair result", "answered", "error_recovered", True),
    ],
)
def test_an_episode_ends_as_its_steps_imply(run, name, kinds, stop_reason, outcome, correct):
    episode = run.by_name[name]
    assert [step["kind"] for step in episode["steps"]] == kinds.split()
    assert (episode["status"], episode["stop_reason"]) == ("graded", stop_reason)
    assert (episode["outcome"], episode["correct"]) == (outcome, correct)


def test_running_out_of_context_is_the_agents_own_end(run):
    episode = run.by_name["overflow"]
    assert (episode["status"], episode["stop_reason"]) == ("graded", "context")
    assert "answered 400" in episode["stop_message"]


def test_a_step_records_its_reply_its_output_and_its_cost(run):
    first, second = run.by_name["clean"]["steps"]
    assert first["code"].endswith(".mean()")
    assert "3.0" in first["output"]
    assert (first["model"], first["parent"], second["parent"]) == ("agent-v1", None, 0)
    assert first["tokens"]["completion"] == 10
    assert second["candidates"] == ["3"]
    assert {role: used["calls"] for role, used in run.by_name["repaired"]["usage"].items()} == {
        "programmer": 3,
        "inspector": 1,
    }


def test_the_model_is_told_its_libraries_the_data_and_that_a_cell_printed_nothing(run):
    last = [request for request in run.model.paid("agent") if "[silent cell]" in request.text][-1]
    system, task, _, result = (message["content"] for message in last.body["messages"])
    assert "statsmodels" in system
    assert "4 rows" in task
    assert "printed nothing" in result


def test_reasoning_is_stored_but_never_run_graded_or_sent_back(run):
    first, second = run.by_name["thinker"]["steps"]
    assert "42" in first["reasoning"]
    assert "41" in first["reasoning"]
    assert "99" not in first["output"]
    assert (second["text"], second["reasoning"]) == (ANSWER, "Is it 43?")
    assert not any("maybe 41" in it.text or "Could be 42" in it.text for it in run.model.requests)


def test_the_deadline_keeps_the_output_so_far(run):
    assert "began" in run.by_name["endless"]["steps"][0]["output"]


def test_a_flood_keeps_its_head_and_tail(run):
    output = run.by_name["flood"]["steps"][0]["output"]
    assert output.startswith("head")
    assert output.rstrip().endswith("tail")
    assert len(output) < 50_000


def test_figures_reach_the_run_folder(run):
    (figure,) = run.by_name["painter"]["steps"][0]["figures"]
    assert (run.folder / "runs/r/figures" / figure).read_bytes().startswith(b"\x89PNG")


def test_agent_code_reaches_no_truth_key_socket_or_other_folder(run):
    steps = run.by_name["secret"]["steps"][:1] + run.by_name["burglar"]["steps"][:3]
    assert [step["output"].strip() for step in steps] == ["denied"] * 4
    assert not (run.folder / "planted").exists()
    assert not any(TRUTH_OF_SECRET in request.text for request in run.model.requests)


def test_the_key_is_sent_and_never_stored(run):
    assert {request.headers["Authorization"] for request in run.model.requests} == {f"Bearer {KEY}"}
    assert not [
        file for file in run.folder.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]


def test_only_the_seed_is_sent_unless_the_user_set_more(run):
    episode = run.by_name["clean"]
    sent = [request.body for request in run.model.paid("agent") if "[clean]" in request.text]
    assert {(frozenset(body), body["seed"]) for body in sent} == {
        (frozenset({"model", "messages", "seed", "stream", "stream_options"}), episode["seed"])
    }


def test_the_run_records_its_sandbox_and_prompts(run):
    recorded = json.loads((run.folder / "runs/r/run.json").read_text())
    assert recorded["format"] == 1
    assert recorded["sandbox"]["confinement"] in ("full", "partial")
    assert "pandas" in recorded["sandbox"]["packages"]
    assert "nudge" in recorded["prompts"]


def test_show_prints_an_episode_from_the_store_or_the_folder(run):
    shown = run("show", "r", run.by_name["repaired"]["id"]).stdout
    assert "ZeroDivisionError" in shown
    assert "Answer 3, truth 3: correct." in shown
    assert run("show", "runs/r", run.by_name["repaired"]["task_id"]).stdout == shown


def test_nudge_modes_repeats_prompts_and_the_clock(laptop, model, bare_python):
    async def slowly(_):
        await asyncio.sleep(4.2)
        return ANSWER

    dice = code(
        "import random\nprint('roll', 'abcdefghij'[random.randrange(10)], "
        "random.randbytes(4).hex()[::-1] + 'x')"
    )
    model.script = {"[vague]": ["Hard to say.", "3"], "[dice]": [dice, ANSWER], "[slow]": [slowly]}
    laptop("prompts", "mine")
    nudge = laptop.folder / "mine/nudge.md"
    nudge.write_text(f"{nudge.read_text()}Please.")
    tasks = laptop.tasks({f"What is the mean? {cue}": 3 for cue in model.script})
    matrix = ("--nudge", "a", "--nudge", "b", "--nudge", "off", "--repeats", 2)
    flags = ("--prompts", "mine", "--timeout", 4, "--python", bare_python)
    laptop("run", tasks, *models(model), *matrix, *flags, "--name", "r")

    episodes = {(it["task_id"], it["variant"][12:], it["repeat"]): it for it in laptop.episodes("r")}
    assert len(episodes) == 18
    a, b = (episodes["0", mode, 0]["steps"][1]["prompt"] for mode in "ab")
    assert ("[vague]" in a, "[vague]" in b, b.endswith("Please.")) == (True, False, True)
    assert (len(episodes["0", "off", 0]["steps"]), episodes["0", "off", 0]["outcome"]) == (1, "failed")
    rolls = {key[1:]: it["steps"][0]["output"] for key, it in episodes.items() if key[0] == "1"}
    assert rolls["a", 0] == rolls["b", 0] != rolls["a", 1]
    late = episodes["2", "a", 0]
    assert (late["stop_reason"], late["correct"], late["steps"][0]["text"]) == ("time", False, ANSWER)
