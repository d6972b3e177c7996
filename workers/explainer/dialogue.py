"""What is said to the explainer, and how its replies are read and checked. Pure functions."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from common.prompts import question_with_choices, render
from common.records.base import digest
from common.records.episodes import Episode, Step
from common.records.explanations import CAUSES, Cause
from common.records.journal import Message
from common.records.runs import Run
from common.records.tasks import Task
from common.replies.code import code_of, fenced
from common.rules import decider, rule_for, rule_in_words
from common.wording import shorten
from grading.match.answers import truths
from workers.verifier.dialogue import shortened

MAX_TRANSCRIPT = 60_000
"""About how many characters of a transcript the model reads."""
_SHORTEST_QUOTE = 4
_JSON = json.JSONDecoder(strict=False)
_OBJECT = re.compile(r'\{\s*"(?:cause|step|quote|sentence|change)"')


class InvalidReply(Exception):
    """Says what was wrong, in words that the model is shown."""


class Finding(NamedTuple):
    cause: Cause
    step: int
    quote: str
    sentence: str
    change: str


def opening(run: Run, task: Task, episode: Episode, tries: int) -> list[Message]:
    line = episode.path()
    room = max(MAX_TRANSCRIPT // max(len(line), 1), 400)
    steps = [{"index": step.index, "shown": _shown(step, room)} for step in line]
    question = render(
        run.prompts,
        "explainer_task",
        task=task,
        question=question_with_choices(task),
        steps=steps,
        boundary=digest(steps)[:8],
        stop_reason=episode.stop_reason,
        answer=episode.answer and _for_prompt(episode.answer),
        truths=truths(task, rule_for(task, run.rules)),
        rule=rule_in_words(task, run.rules),
        remarks=_remarks(episode) if decider(task, run.rules) else [],
    )
    system = render(run.prompts, "explainer_system", tries=tries)
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def _shown(step: Step, room: int) -> str:
    lead = {
        "advice": "(A reviewer's advice on the error above.)",
        "nudge": "(The analyst was asked for the final answer alone.)",
    }.get(step.kind)
    # A tool call's code is not always in the text.
    code = fenced(step.code) if step.code and _squeezed(step.code) not in _squeezed(step.text) else None
    output = None if step.output is None else f"Output:\n{step.output.rstrip() or '(nothing)'}"
    parts = [part for part in (lead, step.text, code, output, step.error and f"Error:\n{step.error}") if part]
    return "\n\n".join(shortened(part, room // len(parts)) for part in parts)


def _remarks(episode: Episode) -> list[str]:
    if not (grade := episode.grades.get(episode.decided_by or "")):
        return []
    missed = (f"{each.text}: {each.reason}" for each in grade.criteria if each.score < 1)
    return [_for_prompt(remark) for remark in (grade.reason, *missed) if remark]


def _for_prompt(text: str) -> str:
    """The journal finds a paid reply by its request, so the place of this cut must not move."""
    return shorten(text, 1000, whole_numbers=False)


def parse_reply(reply: str) -> tuple[str | None, dict[str, Any] | None]:
    """Its code and its JSON object. A quotation inside the object is not code."""
    for start in islice(_OBJECT.finditer(reply), 20):
        with suppress(ValueError, RecursionError):
            fields, end = _JSON.raw_decode(reply, start.start())
            return code_of(reply[: start.start()] + reply[end:]), fields
    return code_of(reply), None


def check(fields: dict[str, Any] | None, line: Sequence[Step]) -> Finding:
    if fields is None:
        raise InvalidReply("it holds no whole JSON object")
    said = {name: str("" if fields.get(name) is None else fields[name]).strip() for name in Finding._fields}
    named = said["cause"].lower()
    if not (cause := next((key for key, title in CAUSES.items() if named in (key, title.lower())), None)):
        raise InvalidReply(f"`cause` must be one of {', '.join(CAUSES)}")
    steps = {str(step.index): step for step in line}
    if not (step := steps.get(said["step"].lower().removeprefix("step").strip())):
        raise InvalidReply(f"`step` must be one of {', '.join(steps)}")
    quote = _squeezed(said["quote"])
    texts = [_squeezed(text) for text in (step.text, step.code, step.output, step.error) if text]
    if not (quote and any(quote in text for text in texts)):
        raise InvalidReply(f"`quote` does not stand in step {step.index}, letter for letter")
    if len(quote) < _SHORTEST_QUOTE and quote not in texts:
        raise InvalidReply("`quote` is too short to show anything")
    if not said["sentence"]:
        raise InvalidReply("`sentence` is missing")
    return Finding(
        cause, step.index, shorten(quote, 400), shorten(said["sentence"], 500), shorten(said["change"], 200)
    )


def _squeezed(text: str) -> str:
    return " ".join(text.split())
