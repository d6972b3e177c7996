"""The libraries of the extra `causal`, at work in the sandbox.

python -m venv /tmp/causal && /tmp/causal/bin/pip install ".[causal]"
GRADEQ_TEST_CAUSAL=/tmp/causal/bin/python pytest tests/real/test_causal.py
"""

import json
import os

import pytest

from tests.support.model import code
from tests.support.processes import models

PYTHON = os.environ.get("GRADEQ_TEST_CAUSAL")

pytestmark = pytest.mark.skipif(
    not PYTHON, reason="set GRADEQ_TEST_CAUSAL to a Python with the extra `causal`"
)

# The effect of t on y is 2, and z confounds it.
DATA = """
import numpy as np, pandas as pd
z, w = np.random.normal(size=(2, 2000))
t = z + w + np.random.normal(size=2000) > 0
table = pd.DataFrame({"z": z, "w": w, "t": t, "y": 2 * t + 3 * z + np.random.normal(size=2000) / 10})
"""
ESTIMATES = {
    "dowhy": """
from dowhy import CausalModel
model = CausalModel(table, treatment="t", outcome="y", common_causes=["z"])
effect = model.estimate_effect(model.identify_effect(), method_name="backdoor.linear_regression").value""",
    "econml": """
from econml.dml import LinearDML
from sklearn.linear_model import LinearRegression, LogisticRegression
learner = LinearDML(model_y=LinearRegression(), model_t=LogisticRegression(), discrete_treatment=True)
effect = learner.fit(table.y, table.t, W=table[["z"]]).ate()""",
    "linearmodels": """
from linearmodels import IV2SLS
effect = IV2SLS.from_formula("y ~ 1 + z + [t ~ w]", table.astype(float)).fit().params["t"]""",
    "causal-learn": """
from causallearn.search.ConstraintBased.PC import pc
chain = np.random.normal(size=(2000, 3)).cumsum(axis=1)
effect = pc(chain, show_progress=False).G.get_num_edges()""",
}


def test_each_library_finds_the_known_effect(laptop, model):
    for library, cell in ESTIMATES.items():
        model.script[f"Ask {library}."] = [code(f"{DATA}{cell}\nprint(float(effect))"), "The answer is 2."]
    tasks = laptop.tasks(dict.fromkeys(model.script, 2))
    laptop("run", tasks, "--name", "causal", "--python", PYTHON, *models(model))

    sandbox = json.loads((laptop.folder / "runs/causal/run.json").read_text())["sandbox"]
    assert sandbox["packages"].keys() >= ESTIMATES.keys()
    steps = [episode["steps"][0] for episode in laptop.episodes("causal")]
    assert [step["error"] for step in steps] == [None] * len(ESTIMATES)
    assert [float(step["output"].split()[-1]) for step in steps] == pytest.approx(
        [2] * len(ESTIMATES), rel=0.1
    )
