"""The CPU of the 144-task replay, every process and its start-up counted, against the tasks' code alone.

GRADEQ_TEST_DATA=../shared python -m benchmarks.replay_cpu [PAIRS]
"""

import os
import statistics
import subprocess
import sys
import zipfile

from benchmarks.harness import ONE_THREAD, cpu_of_everything, laptop, shared
from tests.support.standin import replay_flags, standin

CODE_ALONE = """
import gc, json, os, sys
import matplotlib.pyplot, networkx, numpy, pandas, scipy.stats, statsmodels.api, statsmodels.formula.api
import sklearn.ensemble, sklearn.linear_model, sklearn.neighbors
records = [json.loads(line) for line in open(sys.argv[1])]
gc.freeze()
for record in records:
    if os.fork() == 0:
        names = {}
        try:
            exec(record["failing_code"] or "", names)
        except Exception:
            pass
        exec(record["code"], names)
        sys.stdout.flush()
        os._exit(0)
    assert os.wait()[1] == 0
"""


def code_alone() -> float:
    with laptop() as space:
        zipfile.ZipFile(shared() / "qrdata/data.zip").extractall(space.folder)
        command = [sys.executable, "-W", "ignore", "-c", CODE_ALONE, shared() / "qrdata/recorded.jsonl"]
        env = os.environ | ONE_THREAD | {"MPLBACKEND": "Agg"}
        options = {"cwd": space.folder / "data", "env": env, "stdout": subprocess.DEVNULL, "check": True}
        return cpu_of_everything(lambda: subprocess.run(command, **options))


def through_gradeq() -> float:
    """In an empty folder with an empty cache. The stand-in for the provider is not counted."""
    with laptop() as space, standin(shared()) as url:
        return cpu_of_everything(lambda: space("run", *replay_flags(shared(), url)))


def main() -> None:
    ratios = []
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 3):
        alone, ours = code_alone(), through_gradeq()
        ratios.append(ours / alone)
        print(f"code alone {alone:.1f} CPU s, gradeq {ours:.1f} CPU s: {ratios[-1]:.2f}×", flush=True)
    print(f"median {statistics.median(ratios):.2f}×")


if __name__ == "__main__":
    main()
