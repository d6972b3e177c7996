"""How long `gradeq search` takes on 10,000 episodes, as a whole command.

    python -m benchmarks.search

The episodes are those of benchmarks/report.py, of about 6 kB each. They are searched in their folder, and
in a Redis of this script's own. Each figure is the least of three tries.
"""

import random
import time
from pathlib import Path

from benchmarks.harness import cluster, cpu_of_ended_children, parser_for
from benchmarks.report import episode, tasks
from common.records.runs import Run, Variant
from common.records.settings import RunSettings
from gradeq.folders.run_folder import write_lines
from tests.support.processes import Workspace

_TASKS, _REPEATS = 400, 25
_SEARCHES = {
    "text that none has": ("KeyError",),
    "text that all have": ("missing value",),
    "a regular expression": (r"\w+Error: ", "--regex"),
    "with a filter": ("missing value", "--result", "wrong"),
}


def build(folder: Path) -> None:
    variant, luck = Variant(name="synthetic", model="m"), random.Random(0)
    run = Run(name="stored", created=0, settings=RunSettings(repeats=_REPEATS), variants=(variant,))
    made = list(tasks(_TASKS, files=False))
    write_lines(folder / "tasks.jsonl", made)
    write_lines(
        folder / "episodes.jsonl",
        (episode(run, task, variant, repeat, luck) for task in made for repeat in range(_REPEATS)),
    )
    (folder / "run.json").write_text(run.model_dump_json())


def measure(space: Workspace, *arguments: str) -> tuple[float, float, int]:
    """Wall seconds, the command's CPU seconds, and the episodes found."""
    start, before = time.perf_counter(), cpu_of_ended_children()
    found = len(space("search", *arguments, "--json").stdout.splitlines())
    return time.perf_counter() - start, cpu_of_ended_children() - before, found


def main() -> int:
    parser_for(__doc__).parse_args()
    with cluster() as space:
        build(folder := space.folder / "folder")
        space("import", folder)
        print(f"{(folder / 'episodes.jsonl').stat().st_size / 1e6:.0f} MB of episodes\n")
        print("| search | in | found | wall | CPU |\n|" + " --- |" * 5)
        for name, arguments in _SEARCHES.items():
            for place, source in (("a folder", str(folder)), ("Redis", "stored")):
                wall, cpu, found = min(measure(space, source, *arguments) for _ in range(3))
                print(f"| {name} | {place} | {found:,} | {wall:.2f} s | {cpu:.2f} s |", flush=True)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
