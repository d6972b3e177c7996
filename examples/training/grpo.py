"""Train a model by GRPO, with rewards from gradeq's dashboard.

    python grpo.py runs/RUN --model_name_or_path MODEL --output_dir policy

Every option of TRL's GRPOConfig is taken. A rollout is one reply, written without running code. For rollouts
with tools, send each one's whole conversation to the same route.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer, TrlParser

SECONDS = 600


def prompts(folder):
    """The truths in the file stay out of the prompts."""
    for task in map(json.loads, (folder / "tasks.jsonl").read_bytes().splitlines()):
        columns = [
            f"{file['name']}, {column['name']}: {column['summary']}"
            for file in task["files"]
            for column in (file["profile"] or {}).get("columns", ())
        ]
        text = "\n".join([task["context"], *columns, task["question"], *task["choices"]]).strip()
        if task["truth"] is not None:
            yield {"prompt": [{"role": "user", "content": text}], "task_id": task["id"]}


def group_rewards(url, **group):
    headers = {"Content-Type": "application/json"}
    if token := os.environ.get("GRADEQ_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    body = json.dumps(group | {"timeout": SECONDS}).encode()
    try:
        with urlopen(Request(f"{url.rstrip('/')}/api/reward", body, headers), timeout=SECONDS + 60) as reply:
            results = json.load(reply)["trajectories"]
    except HTTPError as error:
        sys.exit(f"The dashboard answered {error.code}: {error.read().decode()}")
    for error in filter(None, (result["error"] for result in results)):
        print(f"Task {group['task_id']}: {error}", file=sys.stderr)
    # A rollout without a reward gets its group's mean: no advantage, so it is pushed neither way.
    neutral = fmean([result["reward"] for result in results if result["reward"] is not None] or [0])
    return [neutral if result["reward"] is None else result["reward"] for result in results]


def main():
    parser = TrlParser(GRPOConfig)
    parser.add_argument("folder", type=Path, help="The folder of a run that the dashboard's store holds.")
    parser.add_argument("--model_name_or_path", required=True)
    parser.add_argument("--dashboard", default="http://127.0.0.1:8080")
    parser.add_argument("--step_weight", type=float, default=0.5, help="The reward's β, which is not TRL's.")
    parser.set_defaults(num_generations=4)
    config, given = parser.parse_args_into_dataclasses()
    run, size = json.loads((given.folder / "run.json").read_bytes())["name"], config.num_generations
    if config.per_device_train_batch_size * config.steps_per_generation % size:
        parser.error("Each device's batch must hold whole groups: make it a multiple of --num_generations.")

    def gradeq(completions, task_id, **_):
        def group(start):
            members = completions[start : start + size]
            return group_rewards(
                given.dashboard, run=run, task_id=task_id[start], trajectories=members, beta=given.step_weight
            )

        with ThreadPoolExecutor(8) as pool:
            return [each for found in pool.map(group, range(0, len(completions), size)) for each in found]

    tasks = Dataset.from_list(list(prompts(given.folder)))
    trainer = GRPOTrainer(given.model_name_or_path, reward_funcs=gradeq, args=config, train_dataset=tasks)
    trainer.train()
    trainer.save_model()
    trainer.save_state()


if __name__ == "__main__":
    main()
