"""A run folder as the tables that the Python API turns into data frames."""

from collections.abc import Iterable, Iterator

import orjson

from common.errors import InputError
from common.records.episodes import Episode
from common.records.tasks import Task
from gradeq.analysis.covariates import covariates
from gradeq.analysis.data import Json
from gradeq.analysis.sections import summarise
from gradeq.folders.run_folder import RunFolder
from gradeq.report.results import Results, read_folder

_STEP_FIELDS = (
    *("index", "parent", "kind", "prompt", "text", "reasoning", "finish_reason"),
    *("code", "output", "stderr", "error", "figures", "time", "model"),
)
_STEP_COLUMNS = (
    *("episode_id", "task_id", "variant", "repeat", "step", *_STEP_FIELDS[1:]),
    *("prompt_tokens", "completion_tokens", "cost", "verifier_score", "on_path"),
)


class _Values(Results):
    """The header and the lines of results.csv, before they become text."""

    def add(self, values: Iterable[object]) -> None:
        self.lines: list[list[object]] = getattr(self, "lines", [])
        self.lines.append(list(values))


def results(folder: RunFolder) -> Json:
    """All but the steps."""
    data, sheet = read_folder(folder, _Values)
    records = list(map(_task, folder.tasks()))
    columns = list(dict.fromkeys(name for record in records for name in record))
    return {
        "name": folder.run.name,
        "folder": str(folder.path),
        "summary": _summary(folder) or summarise(data),
        "episodes": {"columns": sheet.lines[0], "rows": sheet.lines[1:]},
        "tasks": {"columns": columns, "rows": [list(map(record.get, columns)) for record in records]},
    }


def steps(folder: RunFolder) -> Json:
    return {"columns": _STEP_COLUMNS, "rows": [row for each in folder.episodes() for row in _steps(each)]}


def _summary(folder: RunFolder) -> Json | None:
    if not (file := folder.path / "summary.json").exists():
        return None
    try:
        return dict(orjson.loads(file.read_text("utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error}). `gradeq report` writes it again.") from None


def _task(task: Task) -> Json:
    names = {field: [file.name for file in getattr(task, field)] for field in ("files", "gold_files")}
    return task.model_dump(exclude={"covariates"}) | names | covariates(task)


def _steps(episode: Episode) -> Iterator[list[object]]:
    on_path = {step.index for step in episode.path()}
    for step in episode.steps:
        yield [
            *(episode.id, episode.task_id, episode.variant, episode.repeat),
            *(getattr(step, field) for field in _STEP_FIELDS),
            *(step.tokens.prompt, step.tokens.completion, step.tokens.cost),
            *(step.verdict.score if step.verdict else None, step.index in on_path),
        ]
