"""Tasks of our own, in ScienceAgentBench's layout. Its archive may not be passed on."""

import csv
import json

import pytest

from tests.gradeq.dashboard.made import PNG
from tests.support.model import code
from tests.support.processes import models

TOTAL = """import json
def eval():
    gold = json.load(open("./benchmark/eval_programs/gold_results/total_gold.json"))
    return int(json.load(open("pred_results/total.json"))["total"] == gold["total"]), "compared"
"""
FIGURE = """from gpt4_visual_judge import encode_image, score_figure
def eval():
    name = "plot"
    gold = encode_image(f"benchmark/eval_programs/gold_results/{name}_gold.png")
    replies, score = score_figure(encode_image("pred_results/plot.png"), gold)
    return int(score >= 60), (len(replies), score)
"""
ARCHIVE = {
    "datasets/pears/2024/weights.txt": "1 2 3",
    "datasets/plums/weights.txt": "9",
    "eval_programs/total_eval.py": TOTAL,
    "eval_programs/plot_eval.py": FIGURE,
    "eval_programs/heavy_eval.py": "if True:\n    import a_library_that_is_absent\n",
    "eval_programs/gold_results/total_gold.json": '{"total": 6}',
    "eval_programs/gold_results/plot_gold.png": PNG,
    "gold_programs/total.py": "print(6)",
}
SAVE = """import json
total = sum(map(int, open('benchmark/datasets/pears/2024/weights.txt').read().split()))
json.dump({KEY: total}, open('pred_results/total.json', 'w'))"""
TASKS = {
    "right": ("total", "total.json", SAVE.replace("KEY", "'total'")),
    "misshapen": ("total", "total.json", SAVE.replace("KEY", "'sum'")),
    "unsaved": ("total", "total.json", "import glob\nprint(sorted(glob.glob('**/*.*', recursive=True)))"),
    "figure": ("plot", "plot.png", f"open('pred_results/plot.png', 'wb').write({PNG + b'.'!r})"),
    "heavy": ("heavy", "total.json", SAVE.replace("KEY", "'total'")),
}
EXPECTED = {
    "right": (True, True),
    "misshapen": (False, True),
    "unsaved": (False, False),
    "figure": (True, True),
    "heavy": (None, None),
}
"""Success, and a valid execution."""


@pytest.fixture
def table(tmp_path):
    for name, content in ARCHIVE.items():
        (file := tmp_path / "benchmark" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = [
        {
            "instance_id": id,
            "domain": "Orchards",
            "task_inst": f"Do the {id} task, and save pred_results/{output}.",
            "domain_knowledge": "A hint.",
            "dataset_folder_tree": "|-- pears/\n|---- 2024/\n|------ weights.txt",
            "dataset_preview": "[START Preview]\n1 2\n[END Preview]",
            "gold_program_name": f"{id}.py",
            "output_fname": f"pred_results/{output}",
            "eval_script_name": f"{program}_eval.py",
        }
        for id, (program, output, _) in TASKS.items()
    ]
    with (tmp_path / "ScienceAgentBench.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return tmp_path / "ScienceAgentBench.csv"


def results(workspace, run):
    workspace.settled(run)
    return {each.task_id: (each.correct, each.grades["official"].valid) for each in workspace.stored(run)}


def test_its_programs_decide_and_the_judge_scores_figures(pools, model, table):
    model.script = {f"the {id} task": [code(source), "Done."] for id, (*_, source) in TASKS.items()}
    replies = iter(["Close.\nScore: 70", "I cannot say.", "**Score:** 40", "Score: 85/100"])
    model.judge = lambda _: next(replies)
    pools("submit", table, *models(model), "--name", "science")
    assert results(pools, "science") == EXPECTED

    _, _, unsaved, figure, heavy = pools.stored("science")
    assert unsaved.steps[0].output == "['benchmark/datasets/pears/2024/weights.txt']\n"
    assert (figure.grades["official"].reason, figure.usage["judge"].calls) == ("(3, 65.0)", 4)
    assert [part["type"] for part in model.paid("judge")[0].body["messages"][0]["content"]] == [
        "text",
        *["image_url"] * 2,
    ]
    assert heavy.status == "ungraded" and "a_library_that_is_absent" in heavy.error
    assert not [each for each in model.paid("agent") if "A hint" in each.text or "_eval" in each.text]
    [variant] = json.loads(pools("report", "science", "--json").stdout)["variants"]
    overall = variant["official"]["scores"][0]
    assert (overall["score"], overall["valid"], variant["missing"]) == (0.5, 0.75, 1)


def test_a_missing_library_is_refused_before_anything_is_paid(pools, model, table):
    program = "import json, absent_one.part\ndef eval():\n    from absent_two import metric\n"
    (table.parent / "benchmark/eval_programs/heavy_eval.py").write_text(program)
    refused = pools("submit", table, *models(model), "--name", "lacking", expect=2).stderr
    assert "lacks absent_one, absent_two, which the evaluation program of task heavy imports" in refused
    assert not model.requests


def test_a_folder_of_programs_is_run_and_graded(pools, model, table):
    # As nltk does, it swallows the failed download and raises another error later.
    download = f"""import contextlib, urllib.request
def fetch():
    with contextlib.suppress(OSError):
        urllib.request.urlopen({model.url!r})
    raise LookupError("There is no corpus.")
"""
    (table.parent / "benchmark/eval_programs/heavy_eval.py").write_text(download + "eval = fetch")
    (programs := table.with_name("pred_programs")).mkdir()
    sources = {"right": TASKS["right"][2], "misshapen": TASKS["right"][2] + "\nraise SystemExit(1)"}
    sources |= {"heavy": TASKS["heavy"][2], "unsaved": download + "fetch()"}
    for id, source in sources.items():
        (programs / f"pred_{id}.py").write_text(source)
    pools("grade", programs, "--tasks", table, "--name", "programs", expect=1)
    ungraded = dict.fromkeys(("heavy", "unsaved"), (None, None))
    assert results(pools, "programs") == {"right": (True, True), "misshapen": (False, False)} | ungraded
    assert all("network" in each.error for each in pools.stored("programs") if each.task_id in ungraded)


def test_dsgyms_form_finds_the_same_files(pools, model, table):
    task = {
        "question": 'Do the right task, and save "/submission/total.json".',
        "context": "A hint.",
        "answer": "/data/scienceagentbench/benchmark/eval_programs/total_eval.py",
        "data": ["/data/scienceagentbench/benchmark/datasets/pears/2024/weights.txt"],
        "metadata": {"original_id": 7, "output_fname": "/submission/total.json"},
    }
    table.with_name("dsgym.json").write_text(json.dumps([task]))
    model.script = {'save "pred_results/total.json"': [code(TASKS["right"][2]), "Done."]}
    pools(
        "submit",
        table.with_name("dsgym.json"),
        "--data",
        table.parent / "benchmark",
        *models(model),
        "--name",
        "dsgym",
    )
    assert results(pools, "dsgym") == {"7": (True, True)}
