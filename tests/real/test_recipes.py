"""Both recipes take real optimiser steps on a tiny model. The verifier is scripted, so no skill is learned.

python -m venv /tmp/trl && /tmp/trl/bin/pip install -r examples/training/requirements.txt
GRADEQ_TEST_TRL=/tmp/trl/bin/python pytest -s tests/real/test_recipes.py
"""

import json
import os
import subprocess
import zlib
from pathlib import Path

import pytest

from common.records.status import POOLS
from tests.support.dashboard import start_dashboard
from tests.support.processes import until
from tests.support.training import verified_run
from tests.support.verifier import verdict

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PYTHON = os.environ.get("GRADEQ_TEST_TRL")
RECIPES = Path(__file__).parents[2] / "examples" / "training"
SMALL = "--use_cpu --bf16 False --gradient_checkpointing False --logging_steps 1 --save_strategy no"
LOAD_AS_THEY_ARE = f"""
from datasets import load_dataset
from trl import SFTConfig, SFTTrainer

for kind in ("sft", "prm"):
    data = load_dataset("json", data_files=f"runs/base/{{kind}}.jsonl", split="train")
    config = SFTConfig("unused", use_cpu=True, bf16=False, max_length=None)
    trainer = SFTTrainer("{MODEL}", args=config, train_dataset=data)
    text = trainer.processing_class.decode(trainer.train_dataset[0]["input_ids"])
    assert all(message["content"] in text for message in data[0]["messages"])
"""

pytestmark = [
    pytest.mark.skipif(not PYTHON, reason="set GRADEQ_TEST_TRL to a Python with trl"),
    pytest.mark.timeout(1800),
]


def python(workspace, *arguments):
    env = workspace.env | {"OMP_NUM_THREADS": "1", "HF_DATASETS_CACHE": str(workspace.folder / "datasets")}
    env.pop("XDG_CACHE_HOME")
    subprocess.run([PYTHON, *map(str, arguments)], cwd=workspace.folder, env=env, check=True)


def train(workspace, recipe, *arguments):
    """Returns the log of each step."""
    python(
        workspace,
        RECIPES / recipe,
        *arguments,
        "--model_name_or_path",
        MODEL,
        "--output_dir",
        "out",
        *SMALL.split(),
    )
    assert (workspace.folder / "out" / "model.safetensors").exists()
    history = json.loads((workspace.folder / "out" / "trainer_state.json").read_text())["log_history"]
    return [entry for entry in history if "loss" in entry]


def start_services(cluster):
    """Returns the dashboard's URL. The workers are the test's own, so that it can end them early."""
    for pool in POOLS:
        cluster.worker(pool, wait=False)
    until(lambda: len(cluster.status().workers) == len(POOLS))
    return start_dashboard(cluster)


def test_trl_loads_both_exports_and_the_sft_loss_falls(cluster, model):
    start_services(cluster)
    verified_run(cluster, model, "base")
    cluster("export", "base", "--as", "sft")
    cluster("export", "base", "--as", "prm")
    cluster.close()
    python(cluster, "-c", LOAD_AS_THEY_ARE)
    flags = ["--max_steps", 3, "--per_device_train_batch_size", 1, "--learning_rate", 1e-4]
    losses = [step["loss"] for step in train(cluster, "sft.py", "runs/base/prm.jsonl", *flags)]
    print("SFT loss by step:", losses)
    assert len(losses) == 3
    assert losses[-1] < losses[0] / 2


def test_grpo_steps_on_the_rewards_of_the_route(cluster, model):
    url = start_services(cluster)
    verified_run(cluster, model, "base")
    asked = len(model.paid("verifier"))
    # Scores that differ within a group, or there would be no gradient.
    model.intercept = lambda request: (
        verdict(zlib.crc32(request.text.encode()) % 3 / 2) if request.model == "verifier" else None
    )
    flags = ["--max_steps", 2, "--per_device_train_batch_size", 4, "--max_completion_length", 12]
    steps = train(cluster, "grpo.py", "runs/base", "--dashboard", url, *flags)
    print("GRPO by step:", [(step["reward"], step["reward_std"], step["grad_norm"]) for step in steps])
    assert len(steps) == 2
    assert len(model.paid("verifier")) - asked == 8
    assert any(step["reward_std"] > 0 and step["grad_norm"] > 0 for step in steps)
