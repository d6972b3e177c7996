"""What the benchmarks of the cluster share."""

import contextlib
import ctypes
import os
import resource
import sys
import tempfile
from pathlib import Path

import psutil

from tests.support.model import code
from tests.support.processes import RedisServer, Workspace

ONE_PANDAS_CALL = "import pandas as pd\nprint(pd.read_csv('data.csv')['x'].mean())"
ONE_CELL = {"mean": [code(ONE_PANDAS_CALL), "The answer is 3."]}
_PR_SET_CHILD_SUBREAPER = 36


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
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(Path(folder, "redis"))
        try:
            with contextlib.closing(Workspace(Path(folder), server.url)) as space:
                space.server = server
                yield space
        finally:
            server.kill()


def family(*roots):
    tops = [psutil.Process(root.pid) for root in roots]
    return [process for top in tops for process in (top, *top.children(recursive=True))]


def cpu_seconds(*roots) -> float:
    """Of these processes and their descendants, those that have ended included."""
    return sum(sum(process.cpu_times()[:4]) for process in family(*roots))


def memory_bytes(*roots) -> int:
    """The proportional set size, in which a page that forks share counts once."""
    total = 0
    for process in family(*roots):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def cpu_of_everything(work) -> float:
    """The CPU seconds of every process that `work` starts, daemons such as the private Redis included."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ours = psutil.Process().children()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    while orphans := [child for child in psutil.Process().children() if child not in ours]:
        psutil.wait_procs(orphans)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
