"""Give graders their sandbox, and try them in it before a run begins."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from common.errors import InputError
from common.records.settings import RunSettings, WorkerSettings
from common.records.tasks import Task
from common.rubrics import criteria_of
from gradeq.analysis.rows import NO_NUDGE, TITLES
from gradeq.connect import sessions_folder
from gradeq.console.terminal import say
from grading.graders.official.scienceagentbench import missing_libraries
from grading.graders.user import load_problem
from grading.graders.work import NoGrade
from producer.planning.graders import read_graders
from producer.problems import listed
from producer.tasks.data_files import DataFiles
from workers.graders import GraderSandbox


def grader_sandbox(settings: WorkerSettings) -> GraderSandbox:
    return GraderSandbox(settings, sessions_folder())


async def check_graders(settings: RunSettings, worker: WorkerSettings) -> None:
    """Raises InputError for one that would fail in every episode."""
    files = read_graders(settings)
    graders = {file.name: content for file, content in files.items() if file.name.endswith(".py")}
    for rubric in (content for file, content in files.items() if file.name not in graders):
        criteria = criteria_of(rubric.decode())
        count = f"{len(criteria)} criteria" if len(criteria) > 1 else "one criterion"
        say(
            f"{settings.rubric}: read {count}, worth {' + '.join(f'{each.points:g}' for each in criteria)}.",
            "dim",
        )
    for name in (Path(name).stem for name in graders):
        if name in TITLES or name.endswith(NO_NUDGE):
            raise InputError(
                f"A grade is named after its file, and `{name}` is one of ours. Rename {name}.py."
            )
    async with grader_sandbox(worker) as sandbox:
        for name, content in graders.items():
            with tempfile.NamedTemporaryFile() as copy:
                Path(copy.name).write_bytes(content)
                if problem := await load_problem(sandbox, name, Path(copy.name)):
                    raise InputError(problem)


async def check_evaluations(tasks: Iterable[Task], data: DataFiles, worker: WorkerSettings) -> None:
    """Raises InputError if an evaluation program of ScienceAgentBench imports a library that is missing."""
    programs = {task.id: task.gold_files for task in tasks if task.benchmark == "ScienceAgentBench"}
    if not (files := {file for each in programs.values() for file in each if file.name.endswith(".py")}):
        return
    async with grader_sandbox(worker) as sandbox:
        with tempfile.TemporaryDirectory() as folder:
            for file in files:
                Path(folder, file.sha256).write_bytes(b"".join(data.read(file)))
            try:
                missing = await missing_libraries(
                    sandbox, {file.name: Path(folder, file.sha256) for file in files}
                )
            except NoGrade as failure:
                raise InputError(f"The evaluation programs cannot be checked. {failure}") from None
    if lacking := {task: names for task, each in programs.items() if (names := missing.get(each[0].name))}:
        libraries = ", ".join(sorted({name for names in lacking.values() for name in names}))
        raise InputError(
            f"The sandbox lacks {libraries}, which the evaluation program of task {listed(lacking)} imports. "
            "Give --python an environment with those libraries, or leave the tasks out."
        )
