"""Run the manual's shell blocks as they stand. Only the ports are ours."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from tests.manual.pages import PAGES, ROOT, blocks
from tests.support.model import code
from tests.support.processes import free_port, read_lines

# The pages of a chapter share a folder, so a later one can use the runs and workers of an earlier one.
CHAPTERS = [
    (
        "run-many-seeds",
        "statistics",
        "audit-the-graders",
        "watch-a-run",
        "http",
        "grade-existing-responses",
        "compare-runs",
        "explain-failures",
    ),
    ("verify-steps", "export-training-data"),
    ("evaluate-your-own-agent", "agents"),
]
CHAPTERS += [
    (page,)
    for page in PAGES
    if blocks(page, "sh") and page != "tutorial" and not any(page in chapter for chapter in CHAPTERS)
]


def script_the_model(model):
    def other_roles(request):
        if "input" in request.body:
            data = [{"index": at, "embedding": [1, 0]} for at in range(len(request.body["input"]))]
            return web.json_response({"data": data})
        if request.model == "verifier":
            return "<score>1</score><summary>Sound.</summary>"
        if request.model == "analyst":
            return "The answer is 152.3."
        return None

    model.intercept = other_roles
    model.script = {
        "mean weight": [code("print(152.3)"), "The answer is 152.3."],
        # Answers that differ by seed, as the verifier's training data needs.
        "Comice": [code("print(0.25)"), lambda it: f"The answer is {25 + it.body['seed'] % 97}%."],
    }


class Reader:
    """A shell in a folder with the files that the manual names."""

    def __init__(self, workspace, model):
        self.folder, self._model, self._port, self._shells = workspace.folder, model, free_port(), []
        shutil.copytree(Path(__file__).with_name("files"), self.folder, dirs_exist_ok=True)
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (self.folder / "tasks.csv").write_text(blocks("write-your-own-tasks", "csv")[0])
        # A person would wait for a server to start before calling it.
        (self.folder / ".curlrc").write_text(
            "fail\nsilent\nretry = 200\nretry-delay = 1\nretry-connrefused\n"
        )
        self._env = workspace.env | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(self.folder), os.environ["PATH"]]),
            "OPENAI_BASE_URL": model.url,
            "CURL_HOME": str(self.folder),
        }

    def follow(self, page):
        script = "\n".join(blocks(page, "sh"))
        script = script.replace("http://localhost:8000/v1", self._model.url)
        script = script.replace("localhost:8080", f"127.0.0.1:{self._port}")
        script = script.replace("gradeq dashboard", f"gradeq dashboard --port {self._port}")
        with self._log(page).open("w") as log:
            shell = subprocess.Popen(
                ["bash", "-euxo", "pipefail", "-c", script],
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._shells.append(shell)
        return shell.wait()

    def printed(self, page):
        return self._log(page).read_text()

    def close(self):
        for shell in self._shells:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()

    def _log(self, page):
        return self.folder / f"{page}.log"


@pytest.mark.parametrize("chapter", CHAPTERS, ids="+".join)
def test_every_example_works(chapter, cluster, model):
    if not shutil.which("curl") and any("curl" in block for page in chapter for block in blocks(page, "sh")):
        pytest.skip("these examples need curl on PATH")
    script_the_model(model)
    with contextlib.closing(Reader(cluster, model)) as reader:
        for page in chapter:
            assert reader.follow(page) == 0, reader.printed(page)
        # What runs in the background has no exit status to show, and a reward's failure comes with a 200.
        for printed in map(reader.printed, chapter):
            assert not re.search(r'^(Error|Traceback|Usage)|"error": ?"', printed, re.MULTILINE), printed
    if "statistics" in chapter:
        reviewers = (
            {label["reviewer"] for label in read_lines(cluster.folder / run / "labels.jsonl")}
            for run in ("runs/ab", "supplement")
        )
        assert list(reviewers) == [{"kim"}, {"reviewer-1"}]
