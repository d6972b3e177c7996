"""The places that an episode's page points at: each grader's answer, and what a diagnosis is about."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from common.records.episodes import Episode, Span
from common.records.tasks import Task
from grading.diagnosis import truth_mentions
from grading.graders.base import Case
from grading.text.turns import split_turns

_MOST_TRUTHS = 20


class Mark(NamedTuple):
    id: str
    """What links to it end with."""
    label: str
    tone: str
    span: Span


def marks_of(task: Task, episode: Episode) -> list[Mark]:
    return [*_answers(episode), *_truths(task, episode), *_quote(episode)]


def _answers(episode: Episode) -> Iterator[Mark]:
    for name, grade in episode.grades.items():
        if grade.span:
            tone = {True: "correct", False: "wrong", None: "mixed"}[grade.match]
            yield Mark(f"answer-{name}", name.replace("_", " "), tone, grade.span)


def _truths(task: Task, episode: Episode) -> Iterator[Mark]:
    """A grading stores that the truth appears but not where, so the same search is made again."""
    if "truth_elsewhere" in episode.diagnosis and episode.rules:
        case = Case(task, split_turns(episode.path()), episode.rules)
        found = truth_mentions(case.truth, case.passages, case.rule) if case.truth else ()
        for number, mention in enumerate(islice(found, _MOST_TRUTHS)):
            yield Mark(f"truth-{number}", "matches the truth", "correct", mention.span)


def _quote(episode: Episode) -> Iterator[Mark]:
    """An explanation stores its quote on one line, and may shorten it."""
    if (why := episode.current_explanation) and why.episode == episode.id:
        quote = re.compile(r"\s+".join(map(re.escape, why.quote.removesuffix("…").split())))
        for step in (step for step in episode.steps if step.index == why.step):
            for field in ("text", "output"):
                if found := quote.search(getattr(step, field) or ""):
                    span = Span(step=step.index, field=field, start=found.start(), end=found.end())
                    yield Mark("quote", "why it failed", "mixed", span)
                    return
