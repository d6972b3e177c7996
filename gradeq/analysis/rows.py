"""Tasks and episodes cut down to what statistics need, so that a large run fits in memory."""

import re
import sys
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import NamedTuple

from common.model.queueing import Call
from common.records.episodes import Episode, Grade, GradingRules, Outcome, Protocol, Status, StopReason
from common.records.explanations import Explanation
from common.records.summaries import Summary
from common.records.tasks import Correction, Task, TaskType
from common.rules import Rule, decider, describe, grader_in_words, rule_for
from common.wording import shorten
from gradeq.analysis.covariates import covariates
from gradeq.analysis.verdicts import Verdicts, verdicts_of
from grading.graders import GRADERS
from grading.match import answers

NO_NUDGE = "_no_nudge"
TITLES = {
    **{grader.name: grader.title for grader in GRADERS},
    "rubric": "Rubric",
    "chart": "Chart",
    "program": "Program's output",
    "official": "Official",
    "final": "Final grade",
    **{grader.name + NO_NUDGE: f"No nudge: {grader.title.lower()}" for grader in GRADERS},
}
"""The names of a row's verdicts, in the order of the tables. `final` is the grade that counts."""
_TITLE_LENGTH = 140
_CUT_NUMBER = re.compile(r"[-−$.]?\d[\d.,]*…$")
_RAISED = re.compile(
    r"^(?:\w+\.)*+([A-Z]\w{0,60}(?:Error|Exception|Exit|Interrupt|Iteration))\b", re.MULTILINE
)
_NOTHING: Mapping[str, bool] = MappingProxyType({})
_READERS = {"paper": ("keyword", "lenient"), "blind": ("blind",)}

Matches = tuple[tuple[str, bool | None], ...]


class TaskRow(NamedTuple):
    id: str
    fingerprint: str
    group: str
    question: str
    type: TaskType
    choices: tuple[str, ...]
    truth: str | None
    rule: Rule
    covariates: dict[str, str]
    rule_in_words: str = ""
    accept: tuple[str, ...] = ()
    benchmark: str | None = None
    decider: str | None = None
    """The grade that decides, if no match of a short answer does."""
    rubric: str = ""
    gold: tuple[str, ...] = ()
    """The hashes of the gold files."""
    corrections: tuple[Correction, ...] = ()

    @property
    def can_be_scored(self) -> bool:
        return self.truth is not None or self.decider is not None

    @property
    def rtol(self) -> float:
        return self.rule.rtol

    @property
    def title(self) -> str:
        """The question's beginning. It ends before a number that would be cut, since a part would mislead."""
        return _CUT_NUMBER.sub("…", shorten(self.question, _TITLE_LENGTH))

    def matches(self, answer: str) -> bool:
        return answers.matches(Task(**self._asdict()), answer, self.rule)

    def same(self, first: str, second: str) -> bool:
        if self.decider:
            return first == second
        return first == second or answers.same_answer(Task(**self._asdict()), first, second, self.rule)


def task_row(task: Task, rules: GradingRules) -> TaskRow:
    rule = Rule("a grader", 0) if (name := decider(task, rules)) else rule_for(task, rules)
    return TaskRow(
        id=task.id,
        fingerprint=task.fingerprint,
        group=task.group,
        question=task.question,
        type=task.type,
        choices=task.choices,
        truth=task.truth,
        rule=rule,
        rule_in_words=sys.intern(grader_in_words(name, task) if name else describe(task, rule)),
        accept=answers.truths(task, rule)[1:],
        covariates=covariates(task),
        benchmark=task.benchmark,
        decider=name,
        rubric=task.rubric,
        gold=tuple(file.sha256 for file in task.gold_files),
        corrections=task.corrections,
    )


class Official(NamedTuple):
    score: float
    valid: bool | None
    answer: str | None
    reason: str


class Row(NamedTuple):
    """An episode. Audits and calibration read only the fields down to `verdicts`."""

    id: str
    task_id: str
    group: str
    variant: str
    correct: bool | None
    """None unless graded against a truth."""
    uncertain: bool = False
    verdicts: Mapping[str, bool] = _NOTHING
    """By the names in TITLES, for those that had a say."""

    repeat: int = 0
    status: Status = "graded"
    outcome: Outcome | None = None
    stop_reason: StopReason | None = None
    answer: str | None = None
    diagnosis: tuple[str, ...] = ()
    needs_review: bool = False
    unprinted: bool = False
    no_code: bool = False
    time: float = 0
    tokens: int = 0
    cost: float | None = None
    score: float | None = None
    by_grader: bool = False
    """Its task has a `decider`."""

    # Only a whole episode gives the rest.
    consistent: bool | None = None
    confidence: float | None = None
    before_nudge: str | None = None
    """`right`, `wrong` or `no_answer`. None if there was no nudge."""
    anchors: tuple[float, ...] = ()
    error: str | None = None
    verified: Verdicts | None = None
    first_call: Call | None = None
    """With the seconds that its step was charged."""
    peak_in_flight: int = 0
    official: Official | None = None
    criteria: tuple[tuple[str, float], ...] = ()
    exception: str | None = None
    """The last that the code of a wrong episode raised."""
    explanation: Explanation | None = None
    stale_explanation: bool = False

    @property
    def vote(self) -> str | None:
        """What a vote among repeats counts. No two files or paragraphs count as the same."""
        return self.id if self.by_grader and self.outcome != "failed" else self.answer

    @property
    def kind(self) -> str:
        """The episodes of one kind are likely to be misgraded equally often."""
        return ("pass" if self.correct else "fail") + (", doubtful" if self.uncertain else "")


def episode_row(episode: Episode, task: TaskRow, protocol: Protocol) -> Row:
    """`protocol` is the run's."""
    protocol = _protocol(task, episode.rules.protocol if episode.rules else protocol)
    matches, before = _matches(episode.grades), _matches(episode.pre_nudge_grades)
    keyword, rubric = episode.grades.get("keyword"), episode.grades.get("rubric")
    # Adding up the records would cost more than all the rest of a row.
    costs = [usage.cost for usage in episode.usage.values() if usage.cost is not None]
    tokens = sum(usage.total for usage in episode.usage.values())
    row = _row(episode, task, matches, before or matches, protocol, tokens, sum(costs) if costs else None)
    return row._replace(
        consistent=episode.consistency.agree if episode.consistency else None,
        confidence=keyword.confidence if keyword else None,
        before_nudge=_before_nudge(episode.pre_nudge_grades, protocol),
        anchors=tuple(step.anchor_score for step in episode.path()),
        error=episode.error,
        verified=verdicts_of(episode),
        first_call=_first_call(episode),
        peak_in_flight=max((max(step.in_flight) for step in episode.steps if step.in_flight), default=0),
        official=_official(episode.grades.get("official")),
        criteria=tuple((sys.intern(each.text), each.score) for each in rubric.criteria) if rubric else (),
        exception=_exception(episode) if episode.correct is False else None,
        explanation=episode.current_explanation,
        stale_explanation=bool(episode.explanation and episode.explanation.stale),
    )


def _exception(episode: Episode) -> str | None:
    if not (error := next((step.error for step in reversed(episode.path()) if step.error), None)):
        return None
    return sys.intern(["another error", *_RAISED.findall(error)][-1])


def _official(grade: Grade | None) -> Official | None:
    if not grade or grade.score is None:
        return None
    answer, reason = grade.answer and shorten(grade.answer, 60), sys.intern(shorten(grade.reason, 80))
    return Official(grade.score, grade.valid, answer, reason)


def _first_call(episode: Episode) -> Call | None:
    step = episode.steps[0] if episode.steps else None
    return Call(*step.in_flight, step.time, step.tokens.completion) if step and step.in_flight else None


def summary_row(summary: Summary, task: TaskRow, protocol: Protocol) -> Row:
    """Enough to compare, audit and calibrate, though with no no-nudge verdicts."""
    matches = tuple(summary.matches.items())
    return _row(summary, task, matches, (), _protocol(task, protocol), summary.tokens, summary.cost)


def never_nudged(row: Row, task: TaskRow, protocol: Protocol) -> Row:
    """Adds the no-nudge verdicts to a summary's row. With no nudge, they are the final ones."""
    return row._replace(verdicts={**row.verdicts, **_no_nudge(row.verdicts, _protocol(task, protocol))})


def _row(
    episode: Episode | Summary,
    task: TaskRow,
    matches: Matches,
    before: Matches,
    protocol: Protocol,
    tokens: int,
    cost: float | None,
) -> Row:
    graded = episode.status == "graded"
    correct = episode.correct if graded else None
    verdicts, dissent = _opinions(matches, before, correct, protocol)
    # Naming the fields would add a fifth to the time for which a large run is read.
    return Row(
        episode.id,
        task.id,
        task.group,
        sys.intern(episode.variant),
        correct,
        dissent or episode.needs_review or bool(episode.diagnosis),
        verdicts,
        episode.repeat,
        episode.status,
        episode.outcome,
        episode.stop_reason,
        episode.answer,
        episode.diagnosis,
        episode.needs_review,
        episode.unprinted,
        episode.no_code,
        episode.time,
        tokens,
        cost,
        episode.score if graded else None,
        task.decider is not None,
    )


def _protocol(task: TaskRow, protocol: Protocol) -> Protocol:
    """The paper's applies to numerical tasks only."""
    return protocol if task.type == "numerical" and not task.decider else "blind"


def _matches(grades: Mapping[str, Grade]) -> Matches:
    return tuple((name, grade.match) for name, grade in grades.items())


@cache
def _opinions(
    final: Matches, before: Matches, correct: bool | None, protocol: Protocol
) -> tuple[Mapping[str, bool], bool]:
    """The verdicts, and whether a grader dissents. Equal episodes share one mapping."""
    # The last-number baseline errs too often for its dissent to be a hint.
    dissent = any(bool(match) != correct for name, match in final if name != "last_number")
    return _verdicts(final, before, correct, protocol), dissent


def _verdicts(
    final: Matches, before: Matches, correct: bool | None, protocol: Protocol
) -> Mapping[str, bool]:
    """Each grader's pass or fail, also as it stood before any nudge."""
    if correct is None:
        return _NOTHING
    earlier = _no_nudge(_cascade(before, protocol), protocol)
    return MappingProxyType(_cascade(final, protocol) | {"final": correct} | earlier)


def _no_nudge(verdicts: Mapping[str, bool], protocol: Protocol) -> dict[str, bool]:
    names = ("keyword", "lenient" if protocol == "paper" else "blind")
    return {name + NO_NUDGE: verdicts[name] for name in names if name in verdicts}


def _cascade(matches: Matches, protocol: Protocol) -> dict[str, bool]:
    """The paper's "lenient" passes what the strict grader or the judge accepts."""
    found = {name: bool(match) for name, match in matches}
    if protocol == "paper" and "keyword" in found:
        found["lenient"] = found["keyword"] or found.get("lenient", False)
    return found


def _before_nudge(grades: Mapping[str, Grade], protocol: Protocol) -> str | None:
    if not grades:
        return None
    readers = [grades[name] for name in _READERS[protocol] if name in grades]
    if any(reader.match for reader in readers):
        return "right"
    return "wrong" if any(reader.answer is not None for reader in readers) else "no_answer"
