"""Large runs: the time to queue and to ask for status, and the cost and size of each finished episode.

GRADEQ_TEST_DATA=../shared python -m benchmarks.store [queueing|endurance|size]
"""

import contextlib
import time

import psutil

from benchmarks.harness import ONE_CELL, cluster, cpu_seconds, memory_bytes, run_parts, shared
from tests.support.model import ScriptedModel
from tests.support.processes import models, until
from tests.support.standin import replay_flags, standin


def timed(space, *arguments) -> float:
    began = time.monotonic()
    space(*arguments)
    return time.monotonic() - began


def used_memory(space) -> int:
    return space.server.client.info("memory")["used_memory"]


def queueing() -> None:
    with cluster() as space:
        tasks = space.tasks({f"What is the mean of sample {n}?": 3 for n in range(100)})
        flags = (tasks, "--model", "m", "--base-url", "http://127.0.0.1:1/v1")
        small, before = timed(space, "submit", *flags, "--name", "small"), used_memory(space)
        large = timed(space, "submit", *flags, "--repeats", 1000, "--name", "large")
        print(
            f"submit: 100 episodes {small:.1f} s, 100,000 episodes {large:.1f} s, "
            f"{(used_memory(space) - before) / 1e5:.0f} bytes each; status {timed(space, 'status'):.2f} s"
        )


def endurance() -> None:
    with cluster() as space, contextlib.closing(ScriptedModel()) as model:
        model.script = ONE_CELL
        workers = [space.worker("grading"), space.worker("agent", concurrency=8)]
        tasks = space.tasks({"What is the mean?": 3})
        space("submit", tasks, *models(model), "--repeats", 10_000, "--name", "r")

        def mark(finished):
            """CPU is read while the run is paused, when every session has ended and been counted."""
            until(lambda: time.sleep(0.5) or space.status("r").finished >= finished, 3600)
            space("pause", "r")
            done = space.settled("r").finished
            time.sleep(1)
            reading = done, cpu_seconds(*workers, space.server.process)
            own = sum(psutil.Process(worker.pid).memory_info().rss for worker in workers)
            print(
                f"at {done}: workers {own / 1e6:.0f} MB, "
                f"with the sandbox {memory_bytes(*workers) / 1e6:.0f} MB"
            )
            model.requests.clear()
            space("resume", "r")
            return reading

        for start, end in ((1000, 2000), (9000, 10_000)):
            (first, before), (last, after) = mark(start), mark(end)
            print(
                f"episodes {first} to {last}: {(after - before) / (last - first):.4f} CPU s each", flush=True
            )


def size() -> None:
    """A second repeat of the 144 tasks adds episodes and nothing else."""
    with cluster() as space, standin(shared()) as url:
        space.worker("grading")
        space.worker("agent")
        sizes = []
        for repeats in (1, 2):
            space("submit", *replay_flags(shared(), url), "--repeats", repeats, "--name", "r")
            space.settled("r", 600)
            keys = space.server.client.keys("gq:run:r:*")
            sizes.append(sum(space.server.client.memory_usage(key, samples=0) for key in keys))
        each = (sizes[1] - sizes[0]) / 144
        print(f"{each:.0f} bytes a finished episode: {0.9 * 2**30 / each:,.0f} for each GiB of maxmemory")
        print(f"the whole store, with the data files: {used_memory(space) / 1e6:.0f} MB")


if __name__ == "__main__":
    run_parts(queueing, endurance, size)
