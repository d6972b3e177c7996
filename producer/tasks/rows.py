"""Turn a row with the standard columns into a task."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from typing import Protocol, get_args

from common.records.base import digest
from common.records.tasks import DataFile, Task, TaskType
from producer.problems import listed, quoted
from producer.tables.cells import as_json, as_text, structured
from producer.tables.rows import Row
from producer.tasks.choices import choices_of
from producer.tasks.open_ended import output_patterns

MAX_TEXT_CHARS = 1_000_000
COVARIATES = ("variable_type", "data_dimensions", "modelling", "analysis_type")
PROSE_NOTE = "Truths that are running text will seldom match. Check the truth's column, or give --rubric"

_PROSE_WORDS = 20
_ASKS_DATE = re.compile(r"(?i)\b(?:which|what)(?: \w+){0,3} (?:date|day)\b|^when\b")
_TYPES: dict[str, TaskType] = {
    **{kind.replace("_", ""): kind for kind in get_args(TaskType)},
    **dict.fromkeys(("number", "numeric", "float", "integer", "int"), "numerical"),
    **dict.fromkeys(("choice", "mc", "mcq"), "multiple_choice"),
    "string": "text",
}


class TruthChecks(Protocol):
    """The graders' view of a truth, so that there is one number parser."""

    def is_number(self, text: str, /) -> bool: ...

    def is_words(self, text: str, /) -> bool: ...

    def is_date(self, text: str, /) -> bool: ...

    def names_several_options(self, task: Task, /) -> bool: ...

    def truth_problem(self, task: Task, /) -> str | None: ...


def task_from(row: Row, task_id: str, checks: TruthChecks, *, guess_text: bool = False) -> Task:
    """The task, with no files yet. `guess_text` lets a truth that is no number make a text task."""
    question, context, choices = _question(row), row.optional("context"), choices_of(row)
    # Text pasted from a page or a word processor is still the same task.
    question, context = question.replace("\xa0", " "), context.replace("\xa0", " ")
    stated = _stated_type(row) or ("multiple_choice" if choices else None)
    kind, truth = _type_and_truth(row, stated, checks)
    if len(question) + len(context) + len(truth or "") > MAX_TEXT_CHARS:
        raise row.error(f"the task is over {MAX_TEXT_CHARS:,} characters. Move its data into a file.")
    files = tuple(own_files(row))
    task = Task(
        id=task_id,
        question=question,
        context=context,
        type=kind or "numerical",
        choices=choices,
        fingerprint=fingerprint(question, context, choices, (file.sha256 for file in files)),
        files=files,
        outputs=output_patterns(row),
        open_ended=bool(row.cells.get("open_ended")),
        rubric=row.text("rubric"),
        benchmark=row.cells.get("benchmark"),
        truth=truth,
        group=row.optional("group") and row.key("group"),
        rtol=_rtol(row),
        atol=_atol(row),
        covariates={name: value for name in COVARIATES if (value := row.word(name))}
        | row.cells.get("covariates", {}),
        metadata=as_json(metadata_of(row)),
    )
    if problem := checks.truth_problem(task):
        if not (other := as_other_type(task, kind, checks, guess_text=guess_text or task.open_ended)):
            hint = "Correct it, or set `type` to text." if task.type == "numerical" else "Correct it."
            raise row.error(f"{problem}. {hint}")
        task = other
    elif stated == "multiple_choice" != kind and not checks.names_several_options(task):
        raise row.error(f"not all of the truth {quoted(truth)} is among the choices. Correct it.")
    return task.replace(accept=accept) if (accept := _accept(row, task, checks)) else task


def own_files(row: Row) -> dict[DataFile, bytes]:
    return {DataFile.of(name, content): content for name, content in row.cells.get("contents", {}).items()}


def as_other_type(
    task: Task, kind: TaskType | None, checks: TruthChecks, *, guess_text: bool = False
) -> Task | None:
    """The task under a type that its truth fits. `kind` is the type that it states, if any.

    Stored runs hold these types, so a new guess may only follow all the earlier ones.
    """
    truth = task.truth or ""
    if kind is None and not checks.truth_problem(lettered := task.replace(type="multiple_choice")):
        return lettered
    if kind is None and guess_text:
        return task.replace(type="text")
    items = structured(truth)
    listing = False
    if isinstance(items, list) and not any(isinstance(item, list | dict) for item in items):
        listing, truth = True, ", ".join(map(as_text, items))
    several = task.replace(type="list", truth=truth)
    if kind in (None, "multiple_choice") and checks.names_several_options(several):
        return several
    if kind is not None or not (truth and (listing or checks.is_words(truth))):
        return None
    is_list = listing or (re.search("[,;]", truth) and not checks.is_date(truth))
    return several if is_list else task.replace(type="text")


def fingerprint(question: str, context: str, choices: Iterable[str], hashes: Iterable[str]) -> str:
    """A stored promise: seeds and comparisons of old runs depend on it never changing."""
    texts = [unicodedata.normalize("NFC", text) for text in (question, context, *choices)]
    return digest(texts, sorted(hashes))


def is_prose(task: Task) -> bool:
    """Whether the truth is running text, which no answer will equal."""
    if task.type not in ("text", "list") or task.choices or task.open_ended:
        return False
    return any(len(item.split()) > _PROSE_WORDS for item in re.split("[,;]", task.truth or ""))


def from_metadata(row: Row, **keys: str) -> Row:
    """Move each key of a nested `metadata` object into the column given for it, unless the row has that."""
    nested = structured(row.cells.get("metadata"))
    if not isinstance(nested, dict):
        return row
    lifted = {
        column: nested[key] for column, key in keys.items() if key in nested and column not in row.cells
    }
    return row.having(**lifted, metadata={key: nested[key] for key in nested if key not in keys.values()})


def with_instruction(row: Row, column: str) -> Row:
    """Add a column's text to the question, under the column's name."""
    if not (text := row.optional(column)):
        return row
    return row.having(instructions=(*row.cells.get("instructions", ()), f"{column.capitalize()}: {text}"))


def metadata_of(row: Row) -> dict[str, object]:
    if isinstance(nested := structured(row.cells.get("metadata")), dict):
        return {**nested, **row.others}
    return {**row.others, **({"metadata": nested} if nested else {})}


def _question(row: Row) -> str:
    if not (question := row.text("question")):
        raise row.error("`question` is empty. Fill it in or delete the row.")
    return "\n\n".join([question, *row.cells.get("instructions", ())])


def _type_and_truth(
    row: Row, kind: TaskType | None, checks: TruthChecks
) -> tuple[TaskType | None, str | None]:
    """The type stays None where neither the file nor the truth's form gives one."""
    column = row.truth_column
    parts = row.cells.get("parts") or row.cells.get(column)
    if (
        kind in (None, "parts")
        and isinstance(parts, str)
        and ("parts" in row.cells or re.match(r"\s*@\w+\[", parts))
    ):
        return "parts", as_text(parts)
    if isinstance(row.cells.get(column), list):
        items = row.items(column)
        if len(items) > 1:
            if kind not in (None, "list", "multiple_choice"):
                raise row.error(f"`{column}` holds several values. Give one, or set `type` to list.")
            return "list", ", ".join(items)
        row = row.having(**{column: "".join(items)})
    text = row.text(column)
    if kind is None and (kind := row.cells.get("assumed_type")) == "numerical" and text:
        kind = "numerical" if checks.is_number(text) else "text"
    if kind is None and isinstance(row.cells.get(column), date) and _ASKS_DATE.search(row.text("question")):
        kind = "text"  # Under any other question, a date is a number that a spreadsheet has mangled.
    if not text and not row.cells.get("truth_optional"):
        raise row.error(f"`{column}` is empty. Fill in the true answer, or delete the row.")
    return kind, (row.number(column) if kind in (None, "numerical") else text) or None


def is_type(word: str) -> bool:
    return re.sub(r"[\W_]", "", word.casefold()) in _TYPES


def _stated_type(row: Row) -> TaskType | None:
    stated = row.word("type")
    if stated and (word := re.sub(r"[\W_]", "", stated)) not in _TYPES:
        raise row.error(
            f"`type` is {quoted(stated)}, not one of {listed(get_args(TaskType))}. "
            "If the column means something else, rename it or give --column type=."
        )
    return _TYPES[word] if stated else None


def _rtol(row: Row) -> float | None:
    if not row.optional("rtol"):
        return None
    text = row.number("rtol")
    try:
        rtol = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        rtol = -1
    if not 0 <= rtol < 1:
        raise row.error(f"`rtol` is {quoted(text)}. Give a share below 1, such as 0.05 or 5%.")
    return rtol


def _atol(row: Row) -> float | None:
    if not row.optional("atol"):
        return None
    text = row.number("atol")
    try:
        atol = float(text)
    except ValueError:
        atol = -1
    if not 0 <= atol < math.inf:
        raise row.error(f"`atol` is {quoted(text)}. Give a plain number in the truth's unit, such as 0.5.")
    return atol


def _accept(row: Row, task: Task, checks: TruthChecks) -> tuple[str, ...]:
    """A comma parts two answers only where it cannot be part of one."""
    cell = structured(row.cells.get("accept"))
    if isinstance(cell, list):
        answers = [
            ", ".join(map(as_text, each)) if isinstance(each, list) else as_text(each) for each in cell
        ]
    elif checks.is_number(text := row.optional("accept")) and task.type == "numerical" and ", " not in text:
        answers = [row.number("accept")]
    elif task.type in ("list", "parts") or "," in (task.truth or "") or checks.is_date(text):
        answers = re.split(r"[\n|]" if ";" in (task.truth or "") else r"[\n|;]", text)
    else:
        answers = list(row.items("accept"))
    answers = [answer.strip() for answer in answers if answer.strip()]
    for answer in answers:
        if problem := checks.truth_problem(task.replace(truth=answer)):
            raise row.error(f"in `accept`, {problem.removeprefix('the truth ')}. Correct it.")
    return tuple(answers)
