"""Throughput when the model is slow.

GRADEQ_TEST_DATA=../shared python -m benchmarks.concurrency [speedup|in_flight|scaling|failover]
"""

import contextlib
import signal
import statistics
import time

from benchmarks.harness import ONE_CELL, cluster, laptop, memory_bytes, run_parts, shared
from tests.support.model import ScriptedModel
from tests.support.processes import models, until
from tests.support.standin import replay_flags, standin, stats

SLOTS, LATENCY = 20, 20


def speedup() -> None:
    """One at a time would take at least the sum of the model's latencies."""
    with laptop() as space, standin(shared(), "--latency", 5) as url:
        began = time.monotonic()
        space("run", *replay_flags(shared(), url), "--name", "r")
        seconds = time.monotonic() - began
        calls = sum(used["calls"] for episode in space.episodes("r") for used in episode["usage"].values())
    print(f"144 tasks in {seconds:.0f} s, against {calls * 5} s one at a time: {calls * 5 / seconds:.0f}×")


def in_flight() -> None:
    with cluster() as space, standin(shared(), "--latency", LATENCY) as url:
        space.worker("grading")
        worker = space.worker("agent", concurrency=500)
        space("submit", *replay_flags(shared(), url), "--repeats", 5, "--name", "r")
        memory, held = [], []
        while (status := space.status("r")).state == "running":
            held.append(status.counts["running"])
            memory.append(memory_bytes(worker))
            time.sleep(5)
        print(
            f"one worker held {max(held)} episodes, "
            f"with up to {stats(url)['peak_in_flight']} calls in flight, "
            f"in at most {max(memory) / 1e9:.1f} GB; {status.counts['graded']} of {status.total} graded"
        )


def steady_rate(workers: int) -> float:
    """Episodes a second: the slots that are busy, over the time from one of a slot's episodes to its next."""
    with cluster() as space, contextlib.closing(ScriptedModel()) as model:
        model.script, model.latency = ONE_CELL, LATENCY
        space.worker("grading")
        for _ in range(workers):
            space.worker("agent", concurrency=SLOTS)
        space("submit", space.tasks({"What is the mean?": 3}), *models(model), "--repeats", 10_000)
        wave = workers * SLOTS

        def starts():
            return [request.time for request in model.requests if request.turn == 0]

        until(lambda: len(starts()) >= 3 * wave, 600)
        second, third = starts()[wave : 2 * wave], starts()[2 * wave : 3 * wave]
        return wave / (statistics.fmean(third) - statistics.fmean(second))


def scaling() -> None:
    one, eight = steady_rate(1), steady_rate(8)
    print(f"1 worker {one:.3f} episodes a second, 8 workers {eight:.3f}: {eight / one / 8:.1%} of linear")


def failover() -> None:
    """From a worker's death, or its freezing, until another has asked for each of its episodes' replies."""
    with cluster() as space, contextlib.closing(ScriptedModel()) as model:
        model.script, model.latency = ONE_CELL, 600
        holder = space.worker("agent")
        space("submit", space.tasks({"What is the mean?": 3}), *models(model), "--repeats", SLOTS)
        for asked, blow in enumerate((signal.SIGKILL, signal.SIGSTOP), 1):
            until(lambda n=asked: len(model.requests) == n * SLOTS)
            heir = space.worker("agent")
            holder.send_signal(blow)
            began, holder = time.monotonic(), heir
            until(lambda n=asked: len(model.requests) == (n + 1) * SLOTS)
            print(f"{blow.name}: {SLOTS} episodes moved on in {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    run_parts(speedup, in_flight, scaling, failover)
