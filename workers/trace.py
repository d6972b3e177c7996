"""An agent's way to its model and its session: each use becomes a recorded step, within the task's limits."""

import hashlib
from dataclasses import dataclass, field

from common.episodes import Role, Step, StepKind, StopReason
from common.jobs import Job
from common.model.client import ModelClient
from common.model.failures import CallFailed
from common.prompts import render
from common.replies import Message, code_of
from common.runs import Variant
from common.tasks import Brief
from grading.protocol import Reading, read_turn
from workers.replay import replay
from workers.sandbox import Session


class Stop(Exception):
    """The agent can go no further, and that is its own doing."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


@dataclass(kw_only=True)
class Trace:
    """Steps that the job's journal already holds are taken from there, and cost nothing again."""

    job: Job
    task: Brief
    variant: Variant
    seed: int
    packages: str
    models: ModelClient
    session: Session
    steps: list[Step] = field(default_factory=list)
    _unreplayed: list[Step] = field(default_factory=list)
    """Recorded cells that this session has not run. They run only if a new cell needs their state."""

    @property
    def time(self) -> float:
        return sum(step.time for step in self.steps)

    def prompt(self, name: str, **values: object) -> str:
        question = question_with_choices(self.task)
        return render(
            self.job.run.prompts, name, task=self.task, question=question, packages=self.packages, **values
        )

    def reading(self) -> Reading:
        """What the protocol's extractor finds in the present turn."""
        return read_turn(self.task, self.steps, self.job.run.settings.protocol)

    async def ask(self, kind: StepKind, messages: list[Message]) -> Step:
        """Get the next reply: the inspector's if it is `advice`, else the programmer's."""
        settings = self.job.run.settings
        if len(self.steps) >= settings.max_steps:
            raise Stop("steps")
        if recorded := self.job.journal.steps.get(len(self.steps)):
            self.steps.append(recorded)
        else:
            await self._record(await self._new_step(kind, messages))
        step = self.steps[-1]
        if step.finish_reason == "late":
            raise Stop("time")
        if step.finish_reason == "content_filter":
            raise Stop("filtered")
        return step

    async def run(self) -> Step:
        """Run the code of the last step."""
        step, timeout = self.steps[-1], self.job.run.settings.timeout
        if step.output is not None:
            self._unreplayed.append(step)
        elif step.code is not None:
            with self.job.waiting_for("its code"):
                while self._unreplayed:
                    await replay(self.session, self._unreplayed.pop(0), timeout)
                left = timeout - self.time
                cell = await self.session.run(step.code, left)
            figures = {f"{hashlib.sha256(png).hexdigest()[:24]}.png": png for png in cell.figures}
            step = self.steps.pop().replace(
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

    async def _new_step(self, kind: StepKind, messages: list[Message]) -> Step:
        role: Role = "inspector" if kind == "advice" else "programmer"
        alias = self.variant.inspector if kind == "advice" else self.variant.model
        assert alias, "a variant with no model has no agent job"
        try:
            reply = await self.models.reply(self.job, role, alias, messages, self.seed)
        except CallFailed as failure:
            if failure.kind == "context" or failure.kind == "filtered":
                raise Stop(failure.kind) from None
            raise
        settings = self.job.run.settings
        seconds = reply.seconds if settings.count_model_time else 0
        # A call is not cut short at the deadline: a provider that hangs is not the agent's fault.
        finish_reason = "late" if self.time + seconds >= settings.timeout else reply.finish_reason
        runnable = role == "programmer" and finish_reason not in ("length", "late", "content_filter")
        return Step(
            index=len(self.steps),
            kind=kind,
            parent=self.steps[-1].index if self.steps else None,
            prompt=messages[-1]["content"],
            text=reply.text,
            reasoning=reply.reasoning,
            finish_reason=finish_reason,
            code=code_of(reply.text) if runnable else None,
            time=seconds,
            tokens=reply.usage,
            model=reply.model,
        )

    async def _record(self, step: Step, figures: dict[str, bytes] | None = None) -> None:
        self.steps.append(step)
        reading = self.reading()
        self.steps[-1] = step.replace(candidates=reading.candidates, anchor_score=reading.anchor_score)
        await self.job.save_step(self.steps[-1], figures)


def question_with_choices(task: Brief) -> str:
    """Some task files list the options in the question, and some only beside it."""
    if all(choice in task.question for choice in task.choices):
        return task.question
    return "\n".join([task.question, "Options:", *(f"- {choice}" for choice in task.choices)])
