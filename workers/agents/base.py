"""What an agent is, and what the agents share: the outer loop of nudges, and the conversation."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial

from common import long_texts
from common.model.api import Json
from common.records.episodes import Step, StepKind, StopReason
from common.records.journal import Message
from common.replies.code import holds_code
from common.replies.tool_calls import code_of_call
from workers.agents.trace import Stop, Trace

Agent = Callable[[Trace], Awaitable[StopReason]]
"""Solves the task of a trace, which is its only way to its model and its session."""
InnerLoop = Callable[[Trace, StepKind, str], Awaitable[None]]
"""Takes an instruction, and returns when the agent has closed its turn. The trace gives it the journal, the
limits and search. A new one goes into `LOOPS` as `with_nudges(loop)`, and into `AGENTS` for planning.
react.py is a short example."""

_UNRUN_NOTICES = 2
_RAN_WITH_NEXT = "This ran together with the next call, which has the output."
_NOT_RUN = "This call was not run. The only tool is `python`, and its arguments must be valid JSON."


def with_nudges(inner_loop: InnerLoop) -> Agent:
    return partial(_outer_loop, inner_loop)


async def _outer_loop(inner_loop: InnerLoop, trace: Trace) -> StopReason:
    mode = trace.variant.nudge
    nudges = 0 if mode == "off" or trace.task.open_ended else trace.job.run.settings.max_nudges
    try:
        await _turn(inner_loop, trace, "task", trace.opening())
        while not (await trace.reading()).settled:
            cut_off = trace.steps[-1].finish_reason == "length"
            if nudges == 0:
                return "length" if cut_off else "nudges"
            nudges -= 1
            nudge = cut_off and await unrun_code_prompt(trace)
            await _turn(
                inner_loop, trace, "nudge", nudge or trace.prompt("nudge", repeat_question=mode == "a")
            )
    except Stop as stop:
        return stop.reason
    return "answered"


async def _turn(inner_loop: InnerLoop, trace: Trace, kind: StepKind, instruction: str) -> None:
    await inner_loop(trace, kind, instruction)
    for _ in range(_UNRUN_NOTICES):
        if trace.steps[-1].finish_reason == "length" or not (notice := await unrun_code_prompt(trace)):
            return
        await inner_loop(trace, "result", notice)


async def unrun_code_prompt(trace: Trace) -> str | None:
    """For a reply whose code could not be run. Asked for its answer instead, the model would make one up."""
    step, info = trace.steps[-1], trace.agent
    if not info or not info.runs_code:
        return None
    unrun = await long_texts.read(len(step.text), holds_code, step.text)
    if (await trace.reading()).settled:
        # Code beside an answer matters only if the answer can have come from no other code.
        unrun = unrun and all(each.output is None for each in trace.steps)
    else:
        unrun = unrun or await long_texts.read(len(step.reasoning), holds_code, step.reasoning)
    return trace.prompt("unrun", step=step, tools=info.calls_tools) if unrun else None


def conversation(trace: Trace, instruction: str) -> list[Message]:
    system = trace.agent and trace.agent.system_prompt
    opening = [{"role": "system", "content": trace.prompt(system)}] if system else []
    return [*opening, *exchanges(trace.steps, instruction)]


def exchanges(steps: Iterable[Step], instruction: str | None = None) -> Iterator[Message]:
    """The programmer's side of the steps. Its reasoning goes back only where its API asks for that."""
    calls: list[Json] = []
    for step in steps:
        if step.kind != "advice":
            yield from _told(step.prompt, calls)
            yield {"role": "assistant", "content": step.text or "(no reply)", **step.carried}
            calls = step.carried.get("tool_calls", [])
    if instruction is not None:
        yield from _told(instruction, calls)


def _told(text: str, calls: list[Json]) -> Iterator[Message]:
    """Each tool call must get a result. Those of one reply run as one cell, whose output goes to the last."""
    if not calls:
        yield {"role": "user", "content": text}
    ran = list(filter(code_of_call, calls)) if len(calls) > 1 else calls
    for call in calls:
        content = text if call is (ran or calls)[-1] else _RAN_WITH_NEXT if call in ran else _NOT_RUN
        yield {"role": "tool", "tool_call_id": call["id"], "content": content}
