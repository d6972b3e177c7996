"""The example knowledge base, matched by a real embedding model. The agent's model is scripted.

python -m venv /tmp/torch && /tmp/torch/bin/pip install torch transformers
GRADEQ_TEST_TRANSFORMERS=/tmp/torch/bin/python pytest -s tests/real/test_embeddings.py
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.model import code
from tests.support.processes import models

PYTHON = os.environ.get("GRADEQ_TEST_TRANSFORMERS")
HERE = Path(__file__).parent
PARAPHRASED = "What is the average of x once the highest and lowest quarter are discarded as outliers?"
UNRELATED = "How many ferries left the harbour on a Sunday?"

pytestmark = pytest.mark.skipif(
    not PYTHON, reason="set GRADEQ_TEST_TRANSFORMERS to a Python with transformers"
)


@pytest.fixture
def embeddings():
    command, env = [PYTHON, HERE / "embedding_server.py"], os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


def test_a_paraphrase_gets_the_entry_and_an_unrelated_question_does_not(laptop, model, embeddings):
    call = code("import pandas as pd\nprint(trimmed_mean(pd.read_csv('data.csv').x, 0.25))")
    model.script = {question: [call, "The answer is 2.5."] for question in (PARAPHRASED, UNRELATED)}
    (laptop.folder / "c.toml").write_text(f'embedding_model = "mini"\nmodels.mini.base_url = "{embeddings}"')
    knowledge = ["--knowledge", HERE.parents[1] / "examples" / "knowledge", "--knowledge-mode", "core"]
    tasks = laptop.tasks({PARAPHRASED: 2.5, UNRELATED: 1})
    laptop("run", tasks, "--name", "real", "--config", "c.toml", *knowledge, *models(model))

    matches = json.loads((laptop.folder / "runs/real/run.json").read_text())["knowledge"]["matches"]
    print(matches)
    assert (matches["0"]["nearest"], matches["0"]["used"]) == ("trimmed_mean.py", True)
    assert not matches["1"]["used"]
    helped, alone = (episode["steps"][0] for episode in laptop.episodes("real"))
    assert helped["output"] == "2.5\n"
    assert "NameError" in alone["error"]
