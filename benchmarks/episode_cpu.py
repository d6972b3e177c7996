"""The CPU of an episode with one pandas call, after start-up, against the same sample in Inspect AI.

    python -m benchmarks.episode_cpu PYTHON_WITH_INSPECT_AI

Each side runs a small and a large job from start to finish. The difference is what the further episodes cost.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ONE_CELL, ONE_PANDAS_CALL, cpu_of_everything, laptop
from tests.support.model import ScriptedModel
from tests.support.processes import models

INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.tool import python

def reply(messages, *_):
    name, arguments = "python", {"code": sys.argv[2]}
    if messages[-1].role == "tool":
        name, arguments = "submit", {"answer": messages[-1].text}
    output = ModelOutput.for_tool_call("mockllm/model", name, arguments)
    output.usage = ModelUsage(input_tokens=100, output_tokens=10, total_tokens=110)
    return output

files = {"data.csv": "data.csv"}
samples = [Sample("What is the mean?", target="3.0", files=files) for _ in range(int(sys.argv[1]))]
task = Task(samples, solver=react(tools=[python()]), scorer=includes(), sandbox="local")
(log,) = eval(task, model=get_model("mockllm/model", custom_outputs=reply), display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
"""


def inspect_ai(python: str, samples: int) -> float:
    """Its tool runs a login shell, which finds our own environment's pandas through `.profile`."""
    with laptop() as space:
        space.tasks({})
        (space.folder / ".profile").write_text(f'PATH="{Path(sys.executable).parent}:$PATH"\n')
        command = [python, "-c", INSPECT, str(samples), ONE_PANDAS_CALL]
        env = os.environ | {"HOME": str(space.folder), "OPENBLAS_NUM_THREADS": "1"}
        return cpu_of_everything(lambda: subprocess.run(command, cwd=space.folder, env=env, check=True))


def gradeq(episodes: int) -> float:
    with laptop() as space, contextlib.closing(ScriptedModel()) as model:
        model.script = ONE_CELL
        flags = (space.tasks({"What is the mean?": 3}), *models(model), "--repeats", episodes, "--name", "r")
        seconds = cpu_of_everything(lambda: space("run", *flags))
        assert [episode["steps"][0]["output"] for episode in space.episodes("r")] == ["3.0\n"] * episodes
        return seconds


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    theirs = (inspect_ai(sys.argv[1], 45) - inspect_ai(sys.argv[1], 5)) / 40
    ours = (gradeq(420) - gradeq(20)) / 400
    print(f"Inspect AI {theirs:.3f} CPU s a sample, gradeq {ours:.3f} an episode: 1/{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
