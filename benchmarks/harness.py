"""What the benchmarks share: their data, their workspaces, and the measuring of processes."""

import argparse
import contextlib
import ctypes
import os
import resource
import sys
import tempfile
from pathlib import Path

import psutil

from tests.support.model import code
from tests.support.processes import Workspace, own_cluster

ONE_PANDAS_CALL = "import pandas as pd\nprint(pd.read_csv('data.csv')['x'].mean())"
ONE_CELL = {"mean": [code(ONE_PANDAS_CALL), "The answer is 3."]}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_PR_SET_CHILD_SUBREAPER = 36


def parser_for(doc: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter)


def run_parts(*parts) -> None:
    """Those that the command line names, or else all of them."""
    by_name = {part.__name__: part for part in parts}
    if unknown := [name for name in sys.argv[1:] if name not in by_name]:
        sys.exit(f"There is no part called {unknown[0]}. The parts are: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def shared() -> Path:
    if not (path := os.environ.get("GRADEQ_TEST_DATA")):
        sys.exit("Set GRADEQ_TEST_DATA to the folder that holds qrdata/, grading/ and tools/.")
    return Path(path).resolve()


@contextlib.contextmanager
def laptop():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Workspace(Path(folder))) as space:
        yield space


@contextlib.contextmanager
def cluster():
    with tempfile.TemporaryDirectory() as folder, own_cluster(Path(folder)) as space:
        yield space


def process_tree(*roots):
    tops = [psutil.Process(root.pid) for root in roots]
    return [process for top in tops for process in (top, *top.children(recursive=True))]


def cpu_seconds(*roots) -> float:
    """Of these processes and their descendants, those that have ended included."""
    total = 0.0
    for process in process_tree(*roots):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def memory_bytes(*roots) -> int:
    """The proportional set size, in which a page that forks share counts once."""
    total = 0
    for process in process_tree(*roots):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def cpu_of_ended_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_of_everything(work) -> float:
    """The CPU seconds of every process that `work` starts, daemons such as the private Redis included."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ours = psutil.Process().children()
    before = cpu_of_ended_children()
    work()
    while orphans := [child for child in psutil.Process().children() if child not in ours]:
        psutil.wait_procs(orphans)
    return cpu_of_ended_children() - before
