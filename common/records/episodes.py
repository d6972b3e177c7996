"""An episode: what the agent did (its transcript) and what the graders made of it (its grading)."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field

from common.records.base import Record, digest
from common.records.explanations import Explanation
from common.records.tasks import DataFile

Role = Literal["programmer", "inspector", "judge", "verifier", "explainer", "preflight", "embedding"]
Protocol = Literal["blind", "paper"]
Outcome = Literal["clean", "error_recovered", "nudge_recovered", "failed"]
StopReason = Literal[
    "answered", "time", "steps", "repairs", "nudges", "length", "context", "filtered", "crashed"
]
Status = Literal["queued", "running", "grading", "graded", "ungraded", "error", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running", "grading")
FINISHED: tuple[Status, ...] = ("graded", "ungraded", "error", "cancelled")

StepKind = Literal["task", "result", "advice", "repair", "nudge"]
"""What a step replies to: the task, a cell's output, an error (the inspector's step), advice or a nudge."""


class Usage(Record):
    calls: int = 0
    prompt: int = 0
    completion: int = 0
    cost: float | None = None
    """In US dollars. None where no call had a price."""

    @property
    def total(self) -> int:
        return self.prompt + self.completion

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            calls=self.calls + other.calls,
            prompt=self.prompt + other.prompt,
            completion=self.completion + other.completion,
            cost=sum(costs) if costs else None,
        )


def merge_usage(*by_role: Mapping[str, Usage]) -> dict[str, Usage]:
    merged: dict[str, Usage] = {}
    for usages in by_role:
        for role, usage in usages.items():
            merged[role] = merged[role] + usage if role in merged else usage
    return merged


def total_usage(usages: Iterable[Usage]) -> Usage:
    return sum(usages, Usage())


class Probe(Record):
    """One round of the verifier's work on a step."""

    text: str
    code: str | None = None
    """None for a reply that held neither code nor a valid verdict."""
    output: str = ""
    usage: Usage = Field(default_factory=Usage)
    """Of the reply, and of the tools that its code called."""


class Verdict(Record):
    score: float
    summary: str
    probes: tuple[Probe, ...] = ()
    text: str = ""
    """The verifier's closing reply. Empty where a rule gave the score."""
    model: str = ""
    usage: Usage = Field(default_factory=Usage)
    """Of all the probes and the closing reply."""
    output: str | None = None
    """What the step's code printed for the verifier, where the step came without a record of that."""
    error: str | None = None
    """Likewise, what it raised."""


class PendingVerification(Record):
    """The verifier's work on a step that has no verdict: under way, or given up."""

    attempt: int = 0
    probes: tuple[Probe, ...] = ()
    failure: str | None = None


class Step(Record):
    """One model reply, with the output of its code if it has any."""

    index: int
    kind: StepKind
    """What it replies to."""
    parent: int | None = None
    """The step before it, in a search."""
    branch: int = 0
    """Tells apart the steps that share a parent."""
    prompt: str = ""
    """The message that this step replies to."""
    request: str = ""
    """A hash of what an outside program asked for, by which a restarted one is held to the record.

    A gateway agent's begins with `gateway:`, and is `gateway:end` for what it printed or why it failed.
    """
    text: str
    """The reply with its code, less the model's reasoning."""
    reasoning: str = ""
    finish_reason: str = "stop"
    """`stop`, `length`, `content_filter`, or `late` for a reply that came after the deadline."""
    carried: dict[str, Any] = Field(default_factory=dict)
    """What must go back to the model with this reply: its tool calls, and its reasoning items."""
    code: str | None = None
    output: str | None = None
    """What its code printed.

    That ends with its last expression. None if no code has run.
    """
    stderr: str = ""
    error: str | None = None
    figures: tuple[str, ...] = ()
    """File names in the run folder's `figures/`."""
    time: float = 0
    """Seconds charged to the task's clock."""
    in_flight: tuple[int, int] | None = None
    """The calls to the model, with this one, when it was sent and when it was answered."""
    tokens: Usage = Field(default_factory=Usage)
    model: str = ""
    """The model version that served the reply."""
    candidates: tuple[str, ...] = ()
    """The possible answers in the turn so far, as the protocol's extractor finds them."""
    anchor_score: float = 0
    verdict: Verdict | None = None
    """The verifier's `score` and `summary`."""
    inquiry: PendingVerification | None = None


class Span(Record):
    """Where an answer stands: `getattr(steps[step], field)[start:end]`."""

    step: int
    field: Literal["text", "output"]
    start: int
    end: int


def score_from(verdict: str) -> Any:
    """The default of a `score`: all or nothing, by the record's earlier field of that name."""
    return Field(default_factory=lambda fields: None if fields[verdict] is None else float(fields[verdict]))


class Criterion(Record):
    """What the judge made of one item of a rubric."""

    text: str
    points: float = 1
    score: float
    """The share of the points that was earned."""
    reason: str


class Grade(Record):
    answer: str | None
    match: bool | None
    """None where the truth is withheld, or the grader failed."""
    score: float | None = score_from("match")
    """From 0 to 1."""
    confident: bool
    span: Span | None = None
    """Where in the steps the answer stands."""
    version: str
    confidence: float | None = None
    """The keyword grader's score for its answer region, or the blind grader's probability for a number."""
    reason: str = ""
    """Why this answer was chosen."""
    rule: str = ""
    """How it was compared with the truth.

    Empty in grades from before rules were recorded.
    """
    criteria: tuple[Criterion, ...] = ()
    valid: bool | None = None
    """The agent's code ran and gave what was asked for, where a benchmark counts that."""


class Consistency(Record):
    """Whether the agent says what its code printed. It decides nothing."""

    verbal: str | None
    execution: str | None
    agree: bool | None
    llm_agree: bool | None = None


DEFAULT_RTOL = 0.03
RULES_VERSION = 2
"""Of the match rules that new runs get. A record that states no version has version 1."""


class GradingRules(Record):
    protocol: Protocol = "blind"
    rtol: float = DEFAULT_RTOL
    judge: str | None = None
    llm_consistency: bool = False
    rtol_given: bool = False
    """The user stated `rtol`, which matters where it equals the default."""
    version: int = 1
    graders: tuple[tuple[str, str], ...] = ()
    """The name and the version of each of the user's."""
    rubric: str | None = None
    """The version of the run's."""
    corrections: int = 0
    """How often the run's tasks had been corrected."""


class Grading(Record):
    rules: GradingRules | None = None
    """None until the episode has been graded."""
    outcome: Outcome | None = None
    answer: str | None = None
    """What the grader named in `decided_by` read."""
    correct: bool | None = None
    """Null without a grade, or where the truth is withheld."""
    score: float | None = score_from("correct")
    """From 0 to 1, or null likewise."""
    decided_by: str | None = None
    grades: dict[str, Grade] = Field(default_factory=dict)
    """Each grader's grade, by its name.

    `lenient` is present only where the judge was asked.
    """
    pre_nudge_grades: dict[str, Grade] = Field(default_factory=dict)
    """The same, from the steps before the first nudge. Empty if there was no nudge."""
    diagnosis: tuple[str, ...] = ()
    """How a wrong answer relates to the truth. It never makes a pass."""
    unprinted: bool = False
    """The agent ran code, but no code printed its answer."""
    no_code: bool = False
    """The answer is right although the agent ran no code, so the model may have memorised it."""
    needs_review: bool = False
    """The answer stands on an extraction that was not confident."""
    consistency: Consistency | None = None
    snippet: str = ""

    @property
    def rule(self) -> str:
        """That of the grade that decides."""
        return self.grades[self.decided_by].rule if self.decided_by in self.grades else ""


class Transcript(Record):
    id: str
    """It has the form `TASK:VARIANT:REPEAT`."""
    task_id: str
    variant: str
    repeat: int
    seed: int
    steps: tuple[Step, ...] = ()
    final_step: int | None = None
    """The leaf that search chose.

    None where the steps form one line.
    """
    stop_reason: StopReason | None = None
    """Why the agent stopped."""
    stop_message: str | None = None
    """What the provider said, where its refusal of a call stopped the agent."""
    time: float = 0
    """Seconds on the episode's clock."""
    usage: dict[str, Usage] = Field(default_factory=dict)
    """Calls, tokens and cost, by role."""
    restarts: int = 0
    """How often the episode began again because its replayed cells printed something else."""
    outputs: tuple[DataFile, ...] = ()
    """The files that the task asked for, as the agent left them."""
    outputs_left_out: tuple[str, ...] = ()
    """Each that could not be kept, with the reason."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    """For graders, the other columns of a response that was made elsewhere."""

    def path(self, leaf: int | None = None) -> tuple[Step, ...]:
        """The steps that lead to the step `leaf`, or else to the final answer."""
        index = self.final_step if leaf is None else leaf
        if index is None:
            return self.steps
        # A search that is under way has gaps in its steps, so a step's index is not its place.
        unvisited, line = {step.index: step for step in self.steps}, []
        while index is not None and (step := unvisited.pop(index, None)):
            line.append(step)
            index = step.parent
        return tuple(reversed(line))


class Episode(Grading, Transcript):
    status: Status
    """`ungraded` means that a judge or grader failed, and `error` that gradeq or the provider did."""
    error: str | None = None
    """Why the status is `error` or `ungraded`."""
    verifier_error: str | None = None
    """Why some verdicts are missing."""
    explanation: Explanation | None = None
    explainer_error: str | None = None
    """Why `explain` gave it no explanation."""
    earlier_gradings: tuple[Grading, ...] = ()
    """What `regrade` has replaced."""

    @property
    def current_explanation(self) -> Explanation | None:
        return (
            self.explanation
            if self.correct is False and self.explanation and not self.explanation.stale
            else None
        )

    def with_grading(self, grading: Grading) -> Self:
        """This episode under a new grading. One that it had before is kept."""
        earlier = self.earlier_gradings
        if self.rules is not None:
            earlier += (Grading(**{name: getattr(self, name) for name in Grading.model_fields}),)
        return self.replace(**dict(grading), earlier_gradings=earlier)

    def under(self, rules: GradingRules) -> Self:
        """This episode in a run that has these rules. A grade by others counts only as an earlier one."""
        if self.rules is None or self.rules == rules:
            return self
        episode = self.with_grading(Grading())
        if self.status not in ("graded", "ungraded"):
            return episode
        return episode.replace(
            status="cancelled", error="It was graded by other rules: use `gradeq regrade`."
        )


def slug(name: str) -> str:
    """A name made safe for ids, URLs and shells. Different names give different slugs."""
    safe = re.sub(r"[^A-Za-z0-9_.+-]", "_", name)[:60]
    return name if name and safe == name else f"{safe}~{digest(name)[:8]}"


def episode_id(task_id: str, variant: str, repeat: int) -> str:
    return f"{slug(task_id)}:{slug(variant)}:{repeat}"


def split_episode_id(episode: str) -> tuple[str, str, int]:
    """The slugs of the task and of the variant, and the repeat."""
    task, variant, repeat = episode.split(":")
    return task, variant, int(repeat)
