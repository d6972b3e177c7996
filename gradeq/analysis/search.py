"""Find episodes by their ids, their questions, or what their replies, code, output or errors say."""

import re
import signal
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import NamedTuple, NoReturn, get_args

from common.errors import InputError
from common.records.episodes import Episode, Outcome, Status, Step
from common.records.runs import Run
from common.records.tasks import Task
from gradeq.folders.readers import RunReader
from gradeq.monitor.rates import result
from producer.problems import listed

_CONTEXT = 60
_LONGEST_MATCH = 200
_REGEX_SECONDS = 3
"""The CPU time that a regular expression gets for one episode."""

Find = Callable[[str], re.Match[str] | None]


class Match(NamedTuple):
    """The first in one field of a step, with some of its line on either side."""

    step: int | None
    """None for the id, the question, and the reasons why the episode stopped or has no grade."""
    field: str
    before: str
    match: str
    after: str


class Hit(NamedTuple):
    id: str
    task_id: str
    variant: str
    repeat: int
    result: str
    matches: list[Match]


async def search(
    reader: RunReader, text: str, filters: Mapping[str, str], *, regex: bool = False
) -> AsyncIterator[Hit]:
    """Case is ignored. `filters` are the dashboard's, with `task`."""
    find, tasks = _finder(text, regex), [task async for task in reader.tasks()]
    chosen, questions = _chooser(reader.run, tasks, filters), {task.id: task.question for task in tasks}
    async for episode in reader.episodes():
        with _time_limit(text, episode.id) if regex else nullcontext():
            matches = list(_matches(episode, questions[episode.task_id], find))
        if matches and chosen(episode):
            verdict = result(episode.status, episode.correct)
            yield Hit(episode.id, episode.task_id, episode.variant, episode.repeat, verdict, matches)


def _finder(text: str, regex: bool) -> Find:
    if not text:
        raise InputError("Give some text to search for.")
    try:
        pattern = re.compile(text if regex else re.escape(text), re.IGNORECASE | re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{text!r} is not a regular expression: {error}.") from None
    if regex or not text.isascii():
        return pattern.search
    # A pattern that ignores case is many times slower than `in`.
    lowered = text.lower()
    return lambda field: pattern.search(field) if lowered in field.lower() else None


@contextmanager
def _time_limit(text: str, episode: str) -> Iterator[None]:
    """Only a signal can stop a match that is under way, so this needs the main thread."""

    def stop(*_: object) -> NoReturn:
        raise InputError(
            f"The regular expression {text!r} took over {_REGEX_SECONDS} seconds on episode {episode}. "
            "Make it simpler: a repeat inside a repeat, as in (a+)+, can take for ever."
        )

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _REGEX_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _matches(episode: Episode, question: str, find: Find) -> Iterator[Match]:
    if found := find(episode.task_id) or find(episode.id):
        yield _match(None, "id", found)
    if found := find(question):
        yield _match(None, "question", found)
    for step in episode.steps:
        for field, text in _fields(step):
            if text and (found := find(text)):
                yield _match(step.index, field, found)
    for field, text in (("stop_message", episode.stop_message), ("error", episode.error)):
        if text and (found := find(text)):
            yield _match(None, field, found)


def _fields(step: Step) -> tuple[tuple[str, str | None], ...]:
    return (
        ("reasoning", step.reasoning),
        # A reply holds its code, which would match twice.
        ("reply", step.text.replace(step.code, "") if step.code else step.text),
        ("code", step.code),
        ("output", step.output),
        ("stderr", step.stderr),
        ("error", step.error),
    )


def _match(step: int | None, field: str, found: re.Match[str]) -> Match:
    text, (start, end) = found.string, found.span()
    end = min(end, start + _LONGEST_MATCH)
    before = text[max(start - _CONTEXT, 0) : start].rpartition("\n")[2]
    return Match(step, field, before, text[start:end], text[end : end + _CONTEXT].partition("\n")[0])


def _chooser(run: Run, stored: Iterable[Task], filters: Mapping[str, str]) -> Callable[[Episode], bool]:
    if not filters:
        return lambda _: True
    # These load the graders, which a plain search can do without.
    from gradeq.analysis.filters import FLAGS, tags
    from gradeq.analysis.rows import TITLES, episode_row, task_row
    from grading.diagnosis import DIAGNOSES

    rules = run.rules
    tasks = {task.id: task_row(task, rules) for task in stored}
    known: dict[str, Collection[str]] = {
        "task": tasks,
        "variant": [variant.name for variant in run.variants],
        "status": get_args(Status),
        "result": ("correct", "wrong"),
        "outcome": get_args(Outcome),
        "diagnosis": DIAGNOSES,
        "disagreement": ("any", *TITLES, *(name for name, _ in rules.graders)),
        "flag": FLAGS,
    }
    for name, value in filters.items():
        if value not in known[name]:
            raise InputError(f"--{name} cannot be {value!r}. Choose from {listed(known[name], 20)}.")

    def chosen(episode: Episode) -> bool:
        row = episode_row(episode, tasks[episode.task_id], rules.protocol)
        return filters.items() <= {("task", row.task_id), *tags(row)}

    return chosen
