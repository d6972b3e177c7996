"""Read the graders and the rubric that a user names."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from common.encoding import decoded
from common.errors import InputError, os_errors
from common.records.runs import Run
from common.records.settings import RunSettings
from common.records.tasks import DataFile, Task
from common.rubrics import rubric_problem

MAX_GRADERS = 8
MAX_BYTES = 1_000_000
LONGEST_NAME = 30


def read_graders(settings: RunSettings) -> dict[DataFile, bytes]:
    """The graders in their order, and then the rubric."""
    paths = [Path(path) for path in dict.fromkeys(settings.grader)]
    if len(paths) > MAX_GRADERS:
        raise InputError(f"A run can have {MAX_GRADERS} graders, not {len(paths)}.")
    contents: dict[str, bytes] = {}
    for path in paths:
        if path.suffix != ".py" or len(path.stem.encode()) > LONGEST_NAME or not path.stem.isprintable():
            raise InputError(
                f"--grader {path} must be a .py file, with a name of up to {LONGEST_NAME} letters."
            )
        if path.name in contents:
            raise InputError(
                f"Two graders are called {path.name}, and a grade is named after its file. Rename one."
            )
        contents[path.name] = _read(path, "grader")
    if settings.rubric:
        text = decoded(_read(Path(settings.rubric), "rubric"), settings.rubric).replace("\r\n", "\n")
        if problem := rubric_problem(text):
            raise InputError(f"{settings.rubric}: {problem}.")
        contents["rubric.md"] = text.encode()
    return {DataFile.of(name, content): content for name, content in contents.items()}


def _read(path: Path, what: str) -> bytes:
    with os_errors(f"Cannot read the {what} {path}"), path.open("rb") as stream:
        if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"The {what} {path} is over {MAX_BYTES:,} bytes. Move its data into gold files.")
    return content


def with_graders(run: Run, given: RunSettings) -> Run:
    """With those that the settings name, in place of any that it had."""
    files = list(read_graders(given))
    changes: dict[str, Any] = {"data": run.data | {file.sha256: file.name for file in files}}
    if "rubric" in given.model_fields_set:
        changes["rubric"] = files.pop() if given.rubric else None
    if "grader" in given.model_fields_set:
        changes["graders"] = tuple(files)
    return run.replace(**changes)


def grader_names(run: Run) -> list[str]:
    """For a default name. With their content in it, fixing a grader would pay for all the episodes again."""
    return [file.name for file in run.grader_files]


def require_judge(run: Run, tasks: Iterable[Task]) -> None:
    if not run.settings.judge_model and (run.rubric or any(task.rubric for task in tasks)):
        raise InputError("A rubric needs a judge. Name a model with --judge-model.")
