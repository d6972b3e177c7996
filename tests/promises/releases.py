"""The fixtures of each release, and what it means for them to open whole."""

import json
import shutil
from pathlib import Path

from common.records.run_files import KEPT_FOLDERS
from tests.promises.dump import restore
from tests.support.processes import read_lines

_HERE = Path(__file__).parent
RELEASES = [_HERE / "format-1", *sorted(_HERE.glob("release-*"))]
STORED = ("run.json", "config.toml", "tasks.jsonl", "episodes.jsonl", "labels.jsonl", "audits.jsonl")


def run_folders(release):
    """By the name of the run."""
    return {json.loads(file.read_text())["name"]: file.parent for file in sorted(release.glob("*/run.json"))}


def open_store(release, workspace, server):
    """Give the workspace the release's Redis data, and a copy of its storage."""
    restore(server.client, release / "redis.jsonl")
    if (release / "storage").exists():
        storage = shutil.copytree(release / "storage", workspace.folder / "storage")
        workspace.env["GRADEQ_STORAGE_URL"] = storage.as_uri()


def holds(now, then):
    """Whether all that was stored is still there. Fields may have been added."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def assert_whole(exported, stored):
    for name in STORED:
        if name.endswith(".jsonl") and (stored / name).exists():
            assert holds(read_lines(exported / name), read_lines(stored / name)), name
    assert holds(*(json.loads((folder / "run.json").read_text()) for folder in (exported, stored)))
    for folder in ("figures", *KEPT_FOLDERS):
        for file in filter(Path.is_file, (stored / folder).rglob("*")):
            assert (exported / file.relative_to(stored)).read_bytes() == file.read_bytes()
