"""Thirty episodes that each use 100 MB, on a worker with 1 GB of disk or memory. The model is always right.

    python -m benchmarks.small_machine [disk] [memory]

The worker has a mount namespace of its own, which needs `unshare`. The small disk is a tmpfs. The small
memory is simulated: the worker's /proc/meminfo gives the kernel's own figure, less all but 1 GB of what was
free before the workers started. Nothing is killed if that falls below zero, and other programs disturb it, so
measure on a quiet machine. The episodes take their 100 MB in their first cell, and in another run only in
their second, when all of them have started.
"""

import contextlib
import re
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import cluster, run_parts
from tests.support.model import ScriptedModel, code
from tests.support.processes import models, until

EPISODES, ROOM = 30, 2**30
WRITE = """
try:
    with open('copy.bin', 'wb') as file:
        for _ in range(100):
            file.write(bytes(2**20))
    print('taken', 3)
except OSError as error:
    print(error)
"""
HOLD = "data = b'1' * (100 << 20)\nprint('taken', 3)"


def answer(request) -> str:
    return f"The answer is {3 if 'taken 3' in request.text else 0}."


def after_mounting(*arguments) -> tuple[str, ...]:
    return ("unshare", "-rm", "sh", "-c", f'mount {" ".join(map(str, arguments))} && exec "$@"', "sh")


def measure(title, space, cell, free_bytes) -> None:
    space.worker("grading")
    with contextlib.closing(ScriptedModel()) as model:
        model.latency, flags = 1, (space.tasks({"What is the mean?": 3}), *models(model))
        for name, before in {"first": [], "second": [code("print(1)")]}.items():
            model.script, free = {"mean": [*before, code(cell), answer]}, []
            model.requests.clear()
            space("submit", *flags, "--repeats", EPISODES, "--name", name)

            def is_done(name=name, free=free) -> bool:
                free.append(free_bytes())
                return space.status(name).state == "done"

            until(is_done, 600)
            ends = Counter("right" if each.correct else each.error or "wrong" for each in space.stored(name))
            calls = len(model.paid("agent")) / EPISODES
            print(
                f"{title}, {name} cell: {dict(ends)}; {calls:g} calls each; least free {min(free) >> 20} MB"
            )


def disk() -> None:
    with cluster() as space:
        (home := space.folder / "home").mkdir()
        prefix = after_mounting("-t tmpfs -o", f"size={ROOM}", "disk", home)
        worker = space.worker("agent", env={"GRADEQ_HOME": str(home)}, prefix=prefix)
        measure("Disk", space, WRITE, lambda: shutil.disk_usage(f"/proc/{worker.pid}/root{home}").free)


def memory() -> None:
    real = Path("/proc/meminfo").read_text()
    with cluster() as space, (space.folder / "meminfo").open("w") as meminfo, ThreadPoolExecutor() as threads:
        hidden, readings, done = psutil.virtual_memory().available - ROOM, [], threading.Event()

        def publish() -> None:
            """Cells take 400 MB in a tenth of a second, so an older figure would mislead the worker."""
            while not done.wait(0.002):
                readings.append(free := psutil.virtual_memory().available - hidden)
                meminfo.seek(0)
                meminfo.write(re.sub(r"(?<=MemAvailable:) *\d+", f"{max(1, free >> 10):12}", real))
                meminfo.flush()

        def least_since_last() -> int:
            until(lambda: readings)
            return min(readings.pop() for _ in range(len(readings)))

        threads.submit(publish)
        try:
            least_since_last()
            space.worker("agent", prefix=after_mounting("--bind", meminfo.name, "/proc/meminfo"))
            measure("Memory", space, HOLD, least_since_last)
        finally:
            done.set()


if __name__ == "__main__":
    run_parts(disk, memory)
