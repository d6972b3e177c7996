"""The CPU cost of verifying an episode, against replaying its cells in a fresh interpreter for each probe.

    python -m benchmarks.verifier [--episodes N] [--probes N]

A real verifier worker scores episodes of 5 to 40 steps, with a scripted model that probes each step. Its
cost is the CPU time of the worker, of all its sandbox's processes and of Redis, after one episode to warm
up. Exits with 1 if 10 steps cost over a tenth of the replay, or if the cost grows faster than the steps.
"""

import contextlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import ONE_THREAD, cpu_of_ended_children, cpu_seconds, parser_for
from tests.support.model import ScriptedModel, code
from tests.support.processes import models, own_cluster
from tests.support.verifier import give_verifier, probe, verdict

LENGTHS = (5, 10, 20, 40)
LOAD = (
    "import numpy as np, pandas as pd\nfrom scipy import stats\ndf = pd.read_csv('data.csv')\nprint(df.shape)"
)
ANALYSES = (
    "df['z'] = (df.x - df.x.mean()) / df.x.std()\nprint(df.z.describe())",
    "print(df.groupby('group').y.agg(['mean', 'std']))",
    "print(stats.ttest_ind(df[df.group == 0].y, df[df.group == 1].y).pvalue)",
    "print(np.polyfit(df.x, df.y, 1).round(6))",
)
PROBE = "print(df.shape, df.isna().sum().sum())"


def cells(steps: int) -> list[str]:
    """The last step states the answer, and has no cell."""
    return [LOAD, *(ANALYSES[index % len(ANALYSES)] for index in range(steps - 2))]


def write_data(folder: Path) -> None:
    draw = random.Random(0)
    rows = (f"{index % 4},{draw.gauss(0, 1):.4f},{draw.gauss(3, 2):.4f}\n" for index in range(20_000))
    (folder / "data.csv").write_text("group,x,y\n" + "".join(rows))


def settled_cpu(*roots) -> float:
    """A session counts only once it has ended and been reaped."""
    time.sleep(1)
    return cpu_seconds(*roots)


def replay_cost(folder: Path, steps: int, probes: int) -> float:
    before = cpu_of_ended_children()
    for step in range(1, steps + 1):
        command = [sys.executable, "-c", "\n".join([*cells(steps)[:step], PROBE])]
        for _ in range(probes):
            subprocess.run(command, cwd=folder, env=ONE_THREAD, check=True, stdout=subprocess.DEVNULL)
    return cpu_of_ended_children() - before


def verify_costs(folder: Path, episodes: int, probes: int) -> dict[int, float]:
    with contextlib.closing(ScriptedModel()) as model, own_cluster(folder) as workspace:
        give_verifier(model, lambda request: probe(PROBE) if request.turn < probes else verdict(1))
        workspace.worker("agent")
        workspace.worker("grading")
        measured = (workspace.worker("verifier"), workspace.server.process)
        tasks = workspace.tasks({"What is the mean of y?": 3})
        write_data(folder)

        def cost(steps: int, repeats: int) -> float:
            name = f"steps-{steps}"
            model.script = {"mean of y": [*map(code, cells(steps)), "The answer is 3."]}
            workspace(
                "submit", tasks, "--name", name, *models(model), "--repeats", repeats, "--max-steps", 50
            )
            workspace.settled(name, 600)
            before = settled_cpu(*measured)
            workspace("verify", name, "--verifier-model", "verifier")
            spent = settled_cpu(*measured) - before
            outputs = [p.output for e in workspace.stored(name) for s in e.steps for p in s.verdict.probes]
            assert len(outputs) == repeats * steps * probes and all("(20000, " in each for each in outputs)
            return spent / repeats

        cost(3, 1)
        return {steps: cost(steps, episodes) for steps in LENGTHS}


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--episodes", type=int, default=6, help="of each length")
    parser.add_argument("--probes", type=int, default=1, help="for each step")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        costs = verify_costs(Path(temporary), options.episodes, options.probes)
        replayed = replay_cost(Path(temporary), 10, options.probes)
    print("steps  CPU s an episode  CPU s a step")
    for steps, cost in costs.items():
        print(f"{steps:5}  {cost:16.2f}  {cost / steps:12.3f}")
    share, growth = costs[10] / replayed, costs[40] / costs[10]
    print(
        f"Replaying 10 steps for each probe costs {replayed:.1f} CPU s. Verifying costs {share:.1%} of that."
    )
    print(f"Four times the steps cost {growth:.1f} times as much.")
    return int(share > 0.1 or growth > 4 * 1.25)


if __name__ == "__main__":
    sys.exit(main())
