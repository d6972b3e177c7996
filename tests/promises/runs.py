"""The runs that the fixtures hold, made as a user makes them. The tests go on with the same script."""

import asyncio
import json

from tests.support.dashboard import start_dashboard, succeed
from tests.support.model import code
from tests.support.processes import models, until
from tests.support.streams import call


def cell(source):
    """A reply that runs code, in the form that the agent asks for."""
    calling = {
        "content": None,
        "tool_calls": [call("python", {"code": source})],
        "finish_reason": "tool_calls",
    }
    return lambda request: calling if request.body.get("tools") else code(source)


LOAD = cell("import pandas as pd\nx = pd.read_csv('data.csv')['x']\nx.plot(figsize=(1, 1))\nprint(len(x))")
SCRIPT = {
    "the mean?": [LOAD, cell("print(x.mean())"), "The answer is 3."],
    "the sum?": [cell("1 / 0"), "Hard to say.", "24"],
    "total.txt": [cell("open('total.txt', 'w').write('24')"), "I saved the total, which is 24."],
}
TASKS = {"What is the mean?": 3, "What is the sum?": 12}
TOTAL = {
    "id": "total",
    "question": "Save the total of x in total.txt.",
    "context": "The data has one column.",
    "answer": "12",
    "files": ["data.csv"],
    "outputs": ["total.txt"],
    "gold_files": ["gold.txt"],
    "level": "easy",
}
GRADER = '''"""Its reason is all that it was given."""

import json
from pathlib import Path


def grade(case):
    def shown(value):
        return {file.name: file.read_text() for file in value.iterdir()} if isinstance(value, Path) else value

    assert case.steps[0].code == case["steps"][0]["code"]
    given = {name: shown(value) for name, value in case.items()}
    return {"score": 0.25, "correct": False, "reason": json.dumps(given)}
'''
RUBRIC = "- It saves a total. (2 points)\n- The total is right.\n"


def other_roles(request):
    if request.is_ping:
        return None
    if request.model == "verifier":
        return "<score>1</score><summary>Sound.</summary>"
    if request.model == "explainer":
        if not request.turn and "the sum?" in request.text:
            return code("print(sum(map(int, open('data.csv').read().split()[1:])))")
        quote = "1 / 0" if "the sum?" in request.text else "total.txt"
        said = {"cause": "arithmetic", "step": 0, "quote": quote, "sentence": "It did not add up x."}
        return json.dumps(said | {"change": "Add up x"})
    if request.model == "judge" and "rubric" in request.text:
        met = enumerate(("yes", "partly"), 1)
        return json.dumps([{"number": number, "reason": "So it reads.", "met": it} for number, it in met])
    return None


def finished_run(space, model):
    """It is corrected, regraded, explained and audited."""
    flags = ("--repeats", 2, "--nudge", "b", "--nudge", "off", "--verifier-model", "verifier")
    mistaken = space.tasks(TASKS | {"What is the sum?": 13})
    space("run", mistaken, *models(model), *flags, "--name", "finished")
    space("regrade", "finished", "--rtol", 0.05, "--tasks", space.tasks(TASKS))
    space("explain", "finished", "--model", "explainer")
    _audit(start_dashboard(space))
    space("export", "finished")


def _audit(url):
    """The reviewers are this script, so their labels are a model's."""
    run = f"{url}/api/runs/finished"

    def link(reviewer, scope):
        return succeed(f"{run}/links", {"reviewer": reviewer, "scope": scope, "by": "model"})["secret"]

    def label_all(secret, verdict):
        review = f"{url}/api/review/{secret}"
        while item := succeed(review)["next"]:
            succeed(f"{review}/items/{item}/snippet", {"correct": True})
            said = {"correct": verdict(succeed(f"{review}/items/{item}")), "steps": {"0": 0.5}}
            succeed(last := f"{review}/items/{item}", said | {"answer": "3", "note": "Read by a script."})
        return review, last

    for size in (4, 8):
        succeed(f"{run}/audits", {"size": size})
    label_all(link("first", "audit"), lambda item: item["truth"] == "3")
    review, item = label_all(second := link("second", "all"), lambda _: True)
    # To read a labelled item shows its grades, so the next label is not blind.
    for correct in (False, succeed(item)["last_label"]["correct"], False):
        succeed(item, {"correct": correct})
    succeed(f"{review}/undo", {})
    succeed(f"{run}/links/{second}", method="DELETE")
    label_all(link("third", "disputes"), lambda _: False)
    wrong = succeed(f"{run}/episodes?result=wrong")["episodes"][0]["id"]
    succeed(f"{run}/episodes/{wrong}/settlement", {"correct": True, "by": "model"})


def run_with_graders(space, model):
    """The agent calls tools and writes a file. A grader decides, and a rubric stands beside it."""
    files = {"total.jsonl": json.dumps(TOTAL), "gold.txt": "12", "given.py": GRADER, "rubric.md": RUBRIC}
    for name, text in files.items():
        (space.folder / name).write_text(text)
    flags = ("--agent", "tools", "--grader", "given.py", "--rubric", "rubric.md", "--temperature", 0.5)
    space("run", "total.jsonl", *models(model), *flags, "--verifier-model", "verifier", "--name", "graders")
    space("explain", "graders", "--model", "explainer")


def unfinished_run(space, model):
    """Of each variant, one episode awaits its grade, one has not begun, and one is a step in.

    That step's reply and cell are in the journal.
    """
    flags = (space.tasks(TASKS), *models(model), "--limit", 1, "--agent", "lambda", "--agent", "tools")
    space("submit", *flags, "--name", "unfinished")
    worker = space.worker("agent", concurrency=2, drain_seconds=0, reply_grace_seconds=0)
    until(lambda: space.status("unfinished").counts["grading"] == 2)
    model.intercept = lambda it: asyncio.sleep(600) if it.turn else None
    model.requests.clear()
    space("submit", *flags, "--repeats", 3, "--name", "unfinished")
    until(lambda: sum(request.turn for request in model.requests) == 2)
    worker.terminate()
    worker.wait()
    space("pause", "unfinished")
    space("export", "unfinished")
