"""An agent's way to its model and its session: each use becomes a recorded step, within the task's limits."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from common import long_texts
from common.model.api import Json, Request
from common.model.client import ModelClient
from common.model.failures import CallFailed
from common.prompts import opening, question_with_choices, render
from common.queues.jobs import Job
from common.records.agents import AgentInfo
from common.records.base import derive_seed
from common.records.episodes import Protocol, Role, Step, StepKind, StopReason
from common.records.journal import Message
from common.records.runs import Variant
from common.records.tasks import Brief
from common.replies.code import code_of
from common.replies.tool_calls import PYTHON_TOOL, cell_of
from grading.example_code import only_shows_code
from grading.protocol import Reading, TurnReader, follows_paper
from workers.agents.knowledge import defining_line
from workers.sandbox import Session
from workers.sandbox.cells import figure_name
from workers.sandbox.outputs import Outputs
from workers.sandbox.replay import ReplayDiffers, replay

_UNNUMBERED = -1


class Stop(Exception):
    """The agent can go no further, and that is its own doing."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class BranchPoint(Exception):
    """The agent would take a step beyond its route. Search decides whether it does."""


@dataclass(kw_only=True)
class Trace:
    """Steps that the job's journal already holds are taken from there, and cost nothing again."""

    job: Job
    task: Brief
    variant: Variant
    agent: AgentInfo | None
    """None for an outside agent."""
    seed: int
    packages: str
    models: ModelClient
    session: Session
    files: Mapping[str, Path] = field(default_factory=dict)
    outputs: Outputs = field(default_factory=lambda: Outputs((), {}))
    """The worker collects the session's. An agent with a folder of its own collects that before it goes."""
    steps: list[Step] = field(default_factory=list)
    """One line, from the task onward. The journal holds the steps of all branches."""
    route: tuple[int, ...] | None = None
    """Under search, the branch to take at each step."""
    unbooked: float = 0
    """Seconds that an outside program has used, which go to the next step."""
    stop_message: str | None = None
    """The provider's, once its refusal of a call has stopped the agent."""
    _caught_up: int = 0
    """How many of the steps the session reflects. The others run only if their state is needed."""
    _read: tuple[list[Step], Reading] | None = None
    _numbering: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def time(self) -> float:
        return sum(step.time for step in self.steps)

    @property
    def tools(self) -> list[Json]:
        return [PYTHON_TOOL] if self.agent and self.agent.calls_tools else []

    def prompt(self, name: str, **values: object) -> str:
        question = question_with_choices(self.task)
        return render(
            self.job.run.prompts_for(self.variant),
            name,
            task=self.task,
            question=question,
            packages=self.packages,
            **values,
        )

    def opening(self) -> str:
        """The task, after the knowledge that it was matched with."""
        return opening(self.job.run, self.variant, self.task, self.packages)

    async def reading(self) -> Reading:
        """What the protocol's extractor finds in the present turn."""
        if self._read is None or self._read[0] != self.steps:
            steps = list(self.steps)
            self._read = steps, await long_texts.read(self._reader.unread(steps), self._reader.read, steps)
        return self._read[1]

    @cached_property
    def _reader(self) -> TurnReader:
        return TurnReader(self.task, self._protocol)

    @property
    def _protocol(self) -> Protocol:
        return self.job.run.agent_protocol or self.job.run.settings.protocol

    async def branch(self, number: int) -> "Trace":
        """A trace whose route is one step longer, in a copy of the session that the caller must close.

        A loop cannot be copied, so it runs again from the start, and finds its earlier steps recorded.
        """
        route = (*(self.route or ()), number)
        return replace(self, session=await self.session.branch(), steps=[], route=route)

    async def state(self) -> Session:
        """The session as the steps that have run leave it."""
        for step in self.steps[self._caught_up :]:
            await replay(self.session, step, self.job.run.settings.timeout)
        self._caught_up = len(self.steps)
        return self.session

    def require_step(self) -> None:
        if len(self.steps) >= self.job.run.settings.max_steps:
            raise Stop("steps")
        if self.route is not None and len(self.steps) == len(self.route):
            raise BranchPoint

    async def ask(
        self,
        kind: StepKind,
        messages: list[Message],
        *,
        with_code: bool = True,
        request: str = "",
        seed: int | None = None,
        prompt: str | None = None,
    ) -> Step:
        """Get the next reply: the inspector's if it is `advice`, else the programmer's.

        `prompt` is what the step records of the messages. By default it is the last of them.
        """
        self.require_step()
        if not self._follow_record(request):
            step = await self._new_step(kind, messages, self.seed if seed is None else seed)
            code = step.code if with_code else None
            await self._record(step.replace(request=request, code=code, prompt=prompt or step.prompt))
        step = self.steps[-1]
        if step.finish_reason == "late":
            raise Stop("time")
        if step.finish_reason == "content_filter":
            raise Stop("filtered")
        return step

    async def note(self, kind: StepKind, text: str, request: str, **fields: str) -> None:
        """Add a step that no model wrote."""
        if not self._follow_record(request):
            parent, _ = self._place()
            step = Step(index=_UNNUMBERED, kind=kind, parent=parent, text=text, request=request)
            await self._record(step.replace(**fields))

    async def run(self, code: str | None = None) -> Step:
        """Run the code of the last step, or `code` as that."""
        step, timeout = self.steps[-1], self.job.run.settings.timeout
        if (code := code or step.code) and step.output is None:
            code = self._definitions() + code
            with self.job.waiting_for("code", "its code"):
                left = timeout - self.time
                cell = await (await self.state()).run(code, left)
            figures = {figure_name(png): png for png in cell.figures}
            step = self.steps.pop().replace(
                code=code,
                output=cell.output,
                stderr=cell.stderr,
                error=cell.error,
                figures=tuple(figures),
                time=step.time + (max(cell.seconds, left) + 1e-6 if cell.timed_out else cell.seconds),
            )
            await self._record(step, figures)
        if self.time >= timeout:
            raise Stop("time")
        return self.steps[-1]

    def _place(self) -> tuple[int | None, int]:
        """The next step's parent and branch."""
        return self.steps[-1].index if self.steps else None, self.route[len(self.steps)] if self.route else 0

    def _definitions(self) -> str:
        """Core mode's, for the first cell, and after an error, which may have cost the session."""
        entry = self.job.run.entry_for(self.variant, self.task.id)
        cells = [step for step in self.steps if step.output is not None]
        needed = self.variant.knowledge == "core" and (not cells or cells[-1].error)
        return defining_line(entry) if entry and needed else ""

    def _follow_record(self, request: str) -> bool:
        """Take the next step from the journal, if it is there."""
        place = self._place()
        for step in self.job.journal.steps.values():
            if (step.parent, step.branch) == place:
                if step.request != request:
                    raise ReplayDiffers(f"The program asked for something else at step {step.index}.")
                self.steps.append(step)
                self.unbooked = 0
                return True
        return False

    async def _new_step(self, kind: StepKind, messages: list[Message], seed: int) -> Step:
        role: Role = "inspector" if kind == "advice" else "programmer"
        alias = self.variant.inspector if kind == "advice" else self.variant.model
        assert alias, "a variant with no model has no agent job"
        seed = derive_seed(seed, self.route[: len(self.steps) + 1]) if self.route else seed
        try:
            reply = await self.models.reply(self.job, alias, Request(role, messages, seed, self.tools))
        except CallFailed as failure:
            # An opening message that does not fit is not the agent's doing.
            if (failure.kind == "context" and self.steps) or failure.kind == "filtered":
                self.stop_message = str(failure)
                raise Stop(failure.kind) from None
            raise
        settings = self.job.run.settings
        seconds = reply.seconds if settings.count_model_time else 0
        # A call is not cut short at the deadline: a provider that hangs is not the agent's fault.
        finish_reason = "late" if self.time + seconds >= settings.timeout else reply.finish_reason
        runnable = role == "programmer" and finish_reason not in ("length", "late", "content_filter")
        parent, branch = self._place()
        step = Step(
            index=_UNNUMBERED,
            kind=kind,
            parent=parent,
            branch=branch,
            prompt=messages[-1]["content"],
            text=reply.text,
            reasoning=reply.reasoning,
            finish_reason=finish_reason,
            carried=reply.carried if role == "programmer" else {},
            time=seconds,
            in_flight=reply.in_flight,
            tokens=reply.usage,
            model=reply.model,
        )
        size = self.task.characters + len(step.text)
        return await long_texts.read(size, self._with_code, step) if runnable else step

    def _with_code(self, step: Step) -> Step:
        # A model that calls a tool often quotes the same code in its text, which must not run too.
        if calls := step.carried.get("tool_calls"):
            return step.replace(code=cell_of(calls))
        if not (code := code_of(step.text)):
            return step
        # The paper's agent runs whatever code a reply holds.
        meant = follows_paper(self.task, self._protocol) or not only_shows_code(
            self.task, [*self.steps, step]
        )
        return step.replace(code=code) if meant else step

    async def _record(self, step: Step, figures: dict[str, bytes] | None = None) -> None:
        self.steps.append(step)
        reading = await self.reading()
        seconds, self.unbooked = step.time + self.unbooked, 0
        step = step.replace(candidates=reading.candidates, anchor_score=reading.anchor_score, time=seconds)
        recorded = self.job.journal.steps
        # Branches write in turn, so that a worker's death leaves no gap in the indexes.
        async with self._numbering:
            new = step.index == _UNNUMBERED
            self.steps[-1] = step = step.replace(index=len(recorded)) if new else step
            self._read = list(self.steps), reading
            try:
                await self.job.save_step(step, figures)
            except BaseException:
                if new:
                    del recorded[step.index]
                raise
