"""A verified run to train from, and rewards for it."""

import re

from tests.support.dashboard import fetch
from tests.support.model import code
from tests.support.processes import models
from tests.support.verifier import verdict


def verified_run(workspace, model, name, *flags):
    """Two repeats of three tasks. `same` is right twice, `split` once, and `wrong` never."""
    answers = {"same": iter([3, 3]), "split": iter([3, 7]), "wrong": iter([8, 8.0001])}
    model.script = {
        f"the {task} mean": [lambda _, left=left: code(f"print({next(left)})"), _state_output]
        for task, left in answers.items()
    }
    model.intercept = lambda request: verdict(1) if request.model == "verifier" else None
    tasks = workspace.tasks({f"What is the {task} mean?": 3 for task in answers}, f"{name}.jsonl")
    flags = ("--repeats", 2, "--verifier-model", "verifier", *flags)
    workspace("submit", tasks, "--name", name, *models(model), *flags)
    workspace("wait", name)


def _state_output(request):
    return f"The answer is {re.search(r'[0-9.]*[0-9]', request.body['messages'][-1]['content'])[0]}."


def post(url, **body):
    return fetch(f"{url}/api/reward", body)
