"""Three workers under one --rpm, against a server that refuses what goes over it.

    GRADEQ_TEST_DATA=../shared python -m benchmarks.rate_limit

The baseline gives no --rpm, so that the workers must learn it. The last run waits longer than --timeout.
"""

from benchmarks.harness import cluster, shared
from tests.support.processes import read_lines
from tests.support.standin import replay_flags, standin, stats

RPM, TIGHT_RPM, TIMEOUT = 300, 20, 4


def measure(space, name, rpm, *flags):
    log = space.folder / f"{name}.jsonl"
    with standin(shared(), "--rpm", rpm, "--latency", 0.2, "--log", log) as url:
        space("submit", *replay_flags(shared(), url), "--name", name, *flags)
        space.settled(name, 900)
        counters = stats(url)
    times = [request["time"] for request in read_lines(log) if request["model"] == "programmer"]
    seconds = times[-1] - times[0]
    used = (counters["calls.programmer"] - 1) / seconds * 60 / rpm
    refused = counters.get("rate_limited", 0)
    print(
        f"{name}: {used:.1%} of {rpm} rpm over {seconds:.0f} s; {refused} of {counters['requests']} got a 429"
    )
    return {
        episode.id: (episode.answer, episode.correct, episode.stop_reason) for episode in space.stored(name)
    }


def main() -> None:
    with cluster() as space:
        for pool in ("grading", "agent", "agent", "agent"):
            space.worker(pool)
        given = measure(space, "given", RPM, "--rpm", RPM)
        assert measure(space, "learned", RPM) == given
        tight = measure(space, "tight", TIGHT_RPM, "--rpm", TIGHT_RPM, "--timeout", TIMEOUT, "--limit", 8)
        changed = sum(given[episode] != grade for episode, grade in tight.items())
        print(f"with --timeout {TIMEOUT} under the tight limit, {changed} of {len(tight)} grades changed")


if __name__ == "__main__":
    main()
