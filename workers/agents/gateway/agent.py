"""The gateway as an agent: each of the program's calls has the limits and the record of any other."""

import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from common import long_texts
from common.errors import GradeqError, InputError
from common.model.api import Request
from common.model.failures import CallFailed
from common.records.agents import THROUGH_GATEWAY
from common.records.episodes import StopReason
from common.records.journal import Reply
from common.records.runs import Run
from common.records.settings import AgentSettings
from workers.agents.gateway import program
from workers.agents.gateway.calls import Call, Refusal, Said, text_of
from workers.agents.gateway.relay import Relay
from workers.agents.gateway.server import FOLDER
from workers.agents.gateway.steps import Steps
from workers.agents.outside.process import Broken
from workers.agents.trace import Stop, Trace
from workers.sandbox import Sandbox, SandboxError
from workers.sandbox.replay import ReplayDiffers

_ERROR_CODES = {"context": "context_length_exceeded", "filtered": "content_filter"}
_CUT_SHORT: dict[str, StopReason] = {"length": "length", "content_filter": "filtered"}
_POLL_SECONDS = 0.02


def unfit_for(run: Run, name: str, agent: AgentSettings) -> str | None:
    """Why a gateway agent cannot serve this run."""
    if absent := [alias for alias in agent.models.values() if alias not in run.models]:
        return (
            f"The agent {name} calls the model {absent[0]}, which the run lacks. "
            "List it under `agent_models` in the run's config file."
        )
    if agent.mode == "gateway" and any(v.agent == name and v.knowledge == "core" for v in run.variants):
        return f"The agent {name} has no session for core mode's definitions. Use full mode."
    return None


async def solve_through_gateway(sandbox: Sandbox, agent: AgentSettings, trace: Trace) -> StopReason:
    """After a worker's death the program starts afresh, and is served from the record that it repeats."""
    episode, limit = _Episode(trace, agent), trace.job.run.settings.timeout
    # A worker that `run` did not start has not been told of the task file.
    truths = [Path(tasks) for tasks in [trace.job.run.settings.tasks] if tasks and os.path.isfile(tasks)]  # noqa: PTH113
    async with AsyncExitStack() as stack:
        try:
            with trace.job.waiting_for("other", "the agent's program to start"):
                starting = program.start(
                    sandbox,
                    agent,
                    trace.opening(),
                    trace.files,
                    episode.reply,
                    trace.session.footprint,
                    truths,
                )
                episode.running = running = await stack.enter_async_context(starting)
        except InputError as error:
            # It started when this worker took the run, and it has not seen the task.
            raise SandboxError(str(error)) from None
        ending: str | Exception
        try:
            with trace.job.waiting_for("code", "the agent's program"):
                ending = await running.answer(
                    lambda: limit - trace.time, may_be_empty=bool(trace.task.outputs)
                )
        except Exception as error:
            ending = error
        episode.ended = True
        stderr = (await running.stderr_tail()).replace(str(running.folder), FOLDER)
        await episode.settle_calls()
        if not isinstance(ending, str | Broken | Stop):
            raise ending
        await trace.outputs.collect(running.folder)
    return await episode.close(ending, stderr)


class _Episode:
    running: program.Running

    def __init__(self, trace: Trace, agent: AgentSettings) -> None:
        self._trace, self._job, self._aliases = trace, trace.job, agent.models
        self._relay, self._steps = Relay(trace.seed), Steps()
        trace.steps = self._steps.line
        self._recorded = dict(trace.job.journal.steps)
        """By the worker that had the episode before."""
        earlier = (*trace.job.journal.forgotten, *self._recorded.values())
        self._times = {step.request: step.time for step in earlier}
        self.ended = False
        """The program has, so that no reply can reach it."""
        self._asking: set[asyncio.Task[Any] | None] = set()
        self._calls = 0
        self._model_clock = 0.0
        """The time that replies have taken, with those that overlap counted once."""
        self._failure: CallFailed | None = None
        """That of the last call to end."""
        self._unmended: CallFailed | None = None
        """The last failure, until a call that was made after it has a reply."""
        self._in_order = asyncio.Lock()

    async def reply(self, call: Call) -> Said:
        settings, alias = self._job.run.settings, self._aliases.get(call.model, self._trace.variant.model)
        assert alias, "a variant with no model has no agent job"
        began, size = self._model_clock, len(text_of(call.messages[-1]))
        async with self._in_order:
            prompt, completed = await long_texts.read(size, self._steps.hear, call.messages)
            for index in completed:
                await self._save(index)
            key, request = await long_texts.read(size, self._relay.request, call, alias)
        if (calls := self._calls + 1) > settings.max_steps:
            raise Stop("steps")
        self._calls = calls
        if key not in self._job.journal.replies and len(self._steps.line) < len(self._recorded):
            raise ReplayDiffers("The program asked for something else than it had before.")
        reply = await self._ask(alias, request)
        said = self._relay.said(call, key, reply)
        async with self._in_order:
            seconds = self._charge(key, began, reply.seconds if settings.count_model_time else 0)
            late = self._trace.time + seconds >= settings.timeout
            step = self._steps.add_reply(
                said,
                call.messages[-1],
                prompt=prompt,
                request=THROUGH_GATEWAY + key,
                reasoning=reply.reasoning,
                finish_reason="late" if late else said.finish_reason,
                time=seconds,
                in_flight=reply.in_flight,
            )
            await self._save(step.index)
        if late:
            raise Stop("time")
        return said

    async def _ask(self, alias: str, request: Request) -> Reply:
        """What comes after the program's end has no bearing on its steps, its time or its grade."""
        known = self._unmended
        self._require_program()
        self._asking.add(task := asyncio.current_task())
        try:
            reply = await self._trace.models.reply(self._job, alias, request)
        except CallFailed as failure:
            self._require_program()
            self._failure = self._unmended = failure
            # The program may have an answer to it, such as a shorter history.
            raise Refusal(str(failure), _ERROR_CODES.get(failure.kind, "invalid_request")) from None
        finally:
            self._asking.discard(task)
        self._require_program()
        self._failure, self._unmended = None, None if self._unmended is known else self._unmended
        return reply

    def _require_program(self) -> None:
        if self.ended:
            raise Refusal("The episode has ended.")

    async def settle_calls(self) -> None:
        """A call that is being paid for is booked however the episode ends. One that waits is never made."""
        while self._asking:
            for task in filter(None, self._asking - self._job.paying):
                task.cancel()
            await asyncio.sleep(_POLL_SECONDS)

    async def close(self, ending: str | Broken | Stop, stderr: str) -> StopReason:
        """`ending` is the answer, or what came in its place."""
        line = self._steps.line
        if isinstance(ending, Broken) and ending.reason == "crashed":
            # A program often waits for all of its overlapping calls before it raises the error of one.
            self._failure = self._unmended
        self._raise_our_failure(answered=isinstance(ending, str), crashed=isinstance(ending, Broken))
        if isinstance(ending, str):
            await long_texts.read(len(ending), self._steps.add_answer, ending)
            reason = _CUT_SHORT.get(line[-1].finish_reason, "answered")
        else:
            reason = self._reason_for(ending)
            stopped = f"The agent's program was stopped ({reason}) before it answered."
            self._steps.add_failure(str(ending) if isinstance(ending, Broken) else stopped, stderr)
        line[-1] = line[-1].replace(time=line[-1].time + self.running.charge())
        await self._note_candidates()
        self._job.journal.steps = dict(enumerate(line))
        return reason

    def _raise_our_failure(self, answered: bool, crashed: bool) -> None:
        """A program that ends because it was not served has not failed on its own."""
        failure, unsupported = self._failure, self.running.gateway.unsupported
        # An opening message that does not fit is not the agent's doing, as for every other agent.
        if failure and failure.kind != "filtered" and (failure.kind != "context" or not self._steps.line):
            raise failure
        if unsupported and (crashed or (answered and not self._steps.line)):
            raise GradeqError(f"The agent's program ended after a refusal: {unsupported}")

    def _reason_for(self, ending: Broken | Stop) -> StopReason:
        if ending.reason != "crashed":
            return ending.reason
        if self._failure:
            self._trace.stop_message = str(self._failure)
            return "context" if self._failure.kind == "context" else "filtered"
        return (
            _CUT_SHORT.get(self._steps.line[-1].finish_reason, "crashed") if self._steps.line else "crashed"
        )

    def _charge(self, key: str, began: float, seconds: float) -> float:
        """The next step's time: the program's CPU, and as much of the reply's as overlaps no other."""
        added = max(began + seconds - self._model_clock, 0)
        self._model_clock += added
        charge = self.running.charge() + added
        # Replies from the record come at once, which hides how they overlapped.
        return self._times.get(THROUGH_GATEWAY + key, charge)

    async def _note_candidates(self) -> None:
        reading, line = await self._trace.reading(), self._steps.line
        line[-1] = line[-1].replace(candidates=reading.candidates, anchor_score=reading.anchor_score)

    async def _save(self, index: int) -> None:
        """What only repeats the record is not written, since a write counts as progress after a crash."""
        step, recorded = self._steps.line[index], self._recorded.get(index)
        if step.output is not None and index == len(self._steps.line) - 1:
            await self._note_candidates()
        figures, self._steps.figures = self._steps.figures, {}
        if not recorded or figures or (recorded.output is None and step.output is not None):
            await self._job.save_step(self._steps.line[index], figures)
