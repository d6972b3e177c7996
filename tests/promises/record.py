"""Record the fixtures of the coming release: `make promises`.

It replaces the folder `COMING`, and no other. Once that is released its fixtures never change, so the next
release begins by giving `COMING` a new name.
"""

import contextlib
import json
import re
import shutil
import socket
import sys
import tempfile
from pathlib import Path

from common.records.run_files import KEPT_FOLDERS
from common.store.packing import zstd
from tests.promises import runs
from tests.promises.dump import dump, read_dump
from tests.promises.interface import answers, interface
from tests.promises.releases import STORED, open_store
from tests.support.model import ScriptedModel
from tests.support.processes import own_cluster, read_lines

COMING = Path(__file__).with_name("release-2")
FOLDERS = {"run": "finished", "graders": "graders", "unfinished": "unfinished"}
ZSTANDARD = b"\x28\xb5\x2f\xfd"


def record_stored(folder, target):
    """`finished` is all in Redis. The other runs have their files in a folder storage."""

    def portable(content):
        content = content.replace(bytes(folder), b"/project")
        return content.replace(f"{socket.gethostname()}-".encode(), b"host-")

    with own_cluster(folder) as space, contextlib.closing(ScriptedModel()) as model:
        model.script, model.intercept = runs.SCRIPT, runs.other_roles
        runs.finished_run(space, model)
        space.env["GRADEQ_STORAGE_URL"] = (folder / "storage").as_uri()
        runs.run_with_graders(space, model)
        runs.unfinished_run(space, model)
        space.close()
        shutil.copytree(folder / "storage", target / "storage")
        dump(space.server.client, target / "redis.jsonl", portable)
    for name, run in FOLDERS.items():
        (target / name).mkdir()
        for entry in (folder / "runs" / run).iterdir():
            if entry.name in (*STORED, "results.csv"):
                (target / name / entry.name).write_bytes(portable(entry.read_bytes()))
            elif entry.name in ("figures", *KEPT_FOLDERS) and any(entry.iterdir()):
                shutil.copytree(entry, target / name / entry.name)


def record_interface(folder, target):
    """It is read from the fixtures, as the tests will read it."""
    with own_cluster(folder) as space:
        open_store(target, space, space.server)
        for run in FOLDERS.values():
            space("export", run)
        parts = interface(*(folder / "runs" / run for run in FOLDERS.values())) | answers(space)
    (target / "interface.json").write_text(json.dumps(parts, indent=0) + "\n")


def check_forms(target):
    """A change of the product could leave the runs without a form that they are there to hold."""
    episodes = [each for name in FOLDERS for each in read_lines(target / name / "episodes.jsonl")]
    steps = [step for each in episodes for step in each["steps"]]
    labels, keys = (
        read_lines(target / "run/labels.jsonl"),
        {it[1] for it in read_dump(target / "redis.jsonl")},
    )
    forms = {
        "a reproduced change": any(
            ((it["explanation"] or {}).get("change") or {}).get("reproduced") for it in episodes
        ),
        "tool calls": any(step["carried"] for step in steps),
        "verdicts": any(step["verdict"] for step in steps),
        "outputs": any(each["outputs"] for each in episodes),
        "a rubric's grade": any(each["grades"].get("rubric", {}).get("criteria") for each in episodes),
        "a grader's grade": any(each["decided_by"] == "given" for each in episodes),
        "settlements": any(label["settles"] for label in labels),
        "an undone label": any(label["undo"] for label in labels),
        "a label that is not blind": any(not label["blind"] and not label["settles"] for label in labels),
        "a journal": any(b":journal:" in key for key in keys),
        "records in the storage": any(target.glob("storage/*/runs/*/records/*")),
    }
    if missing := [name for name, found in forms.items() if not found]:
        sys.exit(f"The fixtures lack {', '.join(missing)}.")


def check_portable(target):
    """Compressed records cannot be rewritten, so they are read too."""
    places = {tempfile.gettempdir(), Path.home(), Path(__file__).parents[2], sys.prefix, sys.base_prefix}
    names = [*(f"{re.escape(str(place))}/" for place in places), rf"{re.escape(socket.gethostname())}\b"]
    ours = re.compile(rf"(?<![\w/])(?:{'|'.join(names)})".encode())
    for file in filter(Path.is_file, target.rglob("*")):
        is_dump = file.name == "redis.jsonl"
        for content in [it for each in read_dump(file) for it in each] if is_dump else [file.read_bytes()]:
            text = zstd.decompress(content) if content.startswith(ZSTANDARD) else content
            if not text.startswith(b"\x89PNG") and (found := ours.search(text.replace(b"file://", b""))):
                sys.exit(
                    f"{file.relative_to(target)} names this machine: {found.string[found.start() :][:80]}"
                )


def main():
    with tempfile.TemporaryDirectory() as temporary:
        made, read, target = (Path(temporary, name).resolve() for name in ("made", "read", "fixtures"))
        record_stored(made, target)
        record_interface(read, target)
        check_forms(target)
        check_portable(target)
        shutil.rmtree(COMING, ignore_errors=True)
        shutil.copytree(target, COMING)
    print(COMING)


if __name__ == "__main__":
    main()
