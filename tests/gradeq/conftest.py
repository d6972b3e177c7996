import subprocess
import sys
from contextlib import closing

import pytest

from common.records.episodes import Episode, Grade, Step, episode_id
from common.records.labels import Label
from common.records.runs import Run, Variant
from common.records.settings import RunSettings
from common.records.tasks import Task
from gradeq.folders.run_folder import RunFolder, write_lines
from tests.gradeq.dashboard.served import Site
from tests.support.dashboard import start_dashboard
from tests.support.model import ScriptedModel
from tests.support.training import verified_run

_STATUSES = {"E": "error", "U": "ungraded", "C": "cancelled", "Q": "queued"}


class Build:
    """Records with sensible defaults, and run folders made of them."""

    def __init__(self, root):
        self.root = root

    def task(self, index, **fields):
        defaults = {
            "question": f"What is value {index}?",
            "truth": "10",
            "fingerprint": f"f{index}",
            "group": f"g{index}",
        }
        return Task(id=str(index), **defaults | fields)

    def grade(self, match, **fields):
        """None stands for no answer."""
        answer = {True: "10", False: "20", None: None}[match]
        return Grade(**{"answer": answer, "match": bool(match), "confident": True, "version": "1"} | fields)

    def episode(self, task, mark, variant="a", repeat=0, **fields):
        """`1` passes, `0` fails, `-` has no answer, and a letter of _STATUSES has no grade."""
        cell = {
            "id": episode_id(str(task), variant, repeat),
            "task_id": str(task),
            "variant": variant,
            "repeat": repeat,
            "seed": 0,
        }
        if mark in _STATUSES:
            return Episode(**cell, status=_STATUSES[mark], **fields)
        grade = self.grade({"1": True, "0": False, "-": None}[mark])
        graded = {
            "steps": (Step(index=0, kind="task", text=f"It is {grade.answer}.", reasoning="hidden thought"),),
            "outcome": "clean" if grade.answer else "failed",
            "stop_reason": "answered" if grade.answer else "nudges",
            "answer": grade.answer,
            "correct": grade.match,
            "grades": dict.fromkeys(("last_number", "keyword", "blind"), grade),
        }
        return Episode(**cell, status="graded", **graded | fields)

    def episodes(self, marks, variant="a"):
        """A word for each task, and in it a mark for each repeat."""
        return [
            self.episode(task, mark, variant, repeat)
            for task, word in enumerate(marks.split())
            for repeat, mark in enumerate(word)
        ]

    def label(self, episode, correct, **fields):
        return Label(
            **{
                "episode_id": episode,
                "correct": correct,
                "reviewer": "r1",
                "by": "person",
                "rtol": 0.03,
                "time": 0,
            }
            | fields
        )

    def folder(self, episodes, tasks=None, *, name="run", labels=(), audits=(), variants=None, **settings):
        path = self.root / name
        path.mkdir(exist_ok=True)
        names = dict.fromkeys(each.variant for each in episodes)
        variants = variants or [Variant(name=each, model=each) for each in names]
        run = Run(name=name, created=1, settings=RunSettings(**settings), variants=variants)
        (path / "run.json").write_text(run.model_dump_json())
        write_lines(
            path / "tasks.jsonl", tasks or map(self.task, dict.fromkeys(each.task_id for each in episodes))
        )
        for file, records in (("episodes", episodes), ("labels", labels), ("audits", audits)):
            write_lines(path / f"{file}.jsonl", records)
        return RunFolder(path)


@pytest.fixture
def build(tmp_path):
    return Build(tmp_path)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in a folder with no store, and gives its status and output."""
    from gradeq.cli import launch

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRADEQ_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("GRADEQ_REDIS_URL", raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gradeq", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            launch()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def verified(pools):
    """The shared cluster, with a dashboard and the verified run `base`."""
    with closing(ScriptedModel()) as model:
        pools.url, pools.model = start_dashboard(pools), model
        (pools.folder / "kinds.txt").write_text("A median reported as a mean.")
        verified_run(pools, model, "base", "--error-examples", "kinds.txt")
        pools.asked = [request.body["messages"] for request in model.requests]
        yield pools


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Shared, so each test names its own runs."""
    served = Site(tmp_path_factory.mktemp("site"))
    yield served
    served.close()
