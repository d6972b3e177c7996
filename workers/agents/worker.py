"""The agent pool: one job is one episode, from its task to its transcript."""

from contextlib import AsyncExitStack

from common.errors import GradeqError, InputError
from common.queues.jobs import Job
from common.records.agents import AGENTS, unknown_agent
from common.records.episodes import Episode, Step, StopReason, split_episode_id
from common.records.runs import Run
from common.records.settings import WorkerSettings
from common.records.status import Pool
from common.records.tasks import Brief
from workers.agents.base import Agent, with_nudges
from workers.agents.chat import just_ask
from workers.agents.gateway.agent import solve_through_gateway, unfit_for
from workers.agents.gateway.trial import try_program
from workers.agents.knowledge import faulty_entry
from workers.agents.outside import pipe
from workers.agents.outside.agent import solve_outside
from workers.agents.programmer_inspector import program_and_inspect
from workers.agents.react import think_and_act
from workers.agents.search import search
from workers.agents.trace import Trace
from workers.handler import SandboxedHandler
from workers.sandbox import Sandbox, SandboxError
from workers.sandbox.outputs import Outputs
from workers.sandbox.replay import ReplayDiffers

LOOPS: dict[str, Agent] = {
    "lambda": with_nudges(program_and_inspect),
    "react": with_nudges(think_and_act),
    "tools": with_nudges(think_and_act),
    "chat": with_nudges(just_ask),
}
_MOST_RESTARTS = 8


async def try_agent(
    sandbox: Sandbox, settings: WorkerSettings, name: str, version: str | None = None
) -> None:
    """Raises InputError if the program does not get as far as being ready, or as its first call."""
    if settings.agents[name].mode == "gateway":
        await try_program(sandbox, name, settings.agents[name])
        return
    async with pipe.start(sandbox, name, settings.agents[name], version):
        pass


class AgentHandler(SandboxedHandler):
    pool: Pool = "agent"

    def models_of(self, run: Run) -> list[str]:
        """The verifier is called from here only by a search."""
        searches = any(variant.search for variant in run.variants)
        agents = [alias for variant in run.variants for alias in (variant.model, variant.inspector)]
        verifiers = [run.settings.verifier_model, run.settings.document_model] if searches else []
        return list(filter(None, [*agents, *run.settings.agent_models, *verifiers]))

    async def preflight(self, run: Run | None) -> None:
        """Start each outside agent, and load each knowledge entry."""
        if run and (problem := unknown_agent((each.agent for each in run.variants), self.settings.agents)):
            raise InputError(problem)
        for name in sorted(self.settings.agents):
            if run is None or any(variant.agent == name for variant in run.variants):
                if run and (problem := unfit_for(run, name, self.settings.agents[name])):
                    raise InputError(problem)
                await try_agent(
                    self.sandbox, self.settings, name, run.settings.agent_version if run else None
                )
        if run and (problem := await faulty_entry(self.sandbox, run)):
            raise InputError(problem)

    async def work(self, job: Job) -> None:
        if job.journal.has_gap:
            await job.start_again()
        while True:
            try:
                episode = await self._episode(job)
                break
            except ReplayDiffers:
                await job.start_again()
                # Starting again counts as progress, so the crash count would never stop a fatal episode.
                if (restarts := job.journal.restarts) >= _MOST_RESTARTS:
                    raise GradeqError(
                        f"It was interrupted {restarts} times, and cannot be replayed."
                    ) from None
        unscored = not all(step.verdict for step in episode.path())
        await job.save_transcript(episode, verify=unscored and job.run.settings.verifier_model is not None)

    async def _episode(self, job: Job) -> Episode:
        task = Brief.model_validate_json(job.task_json)
        _, variant_slug, repeat = split_episode_id(job.episode_id)
        variant, seed = job.run.variant(variant_slug), job.run.episode_seed(task.fingerprint, repeat)
        async with (
            self.data_files(job, task) as files,
            self.sandbox.session(files, seed, job.run.name) as session,
            AsyncExitStack() as branches,
        ):
            trace = Trace(
                job=job,
                task=task,
                variant=variant,
                agent=None if variant.agent in self.settings.agents else AGENTS[variant.agent],
                seed=seed,
                packages=await self.packages(job.run),
                models=self.models,
                session=session,
                files=files,
                outputs=Outputs(task.outputs, files),
            )
            agent = LOOPS[variant.agent] if trace.agent else self._outside
            if variant.search:
                trace, stop_reason = await search(trace, agent, variant.search, branches)
            else:
                stop_reason = await agent(trace)
            if task.outputs:
                await trace.outputs.collect(await (await trace.state()).folder())
        await job.save_outputs(outputs := trace.outputs.files)
        return Episode(
            id=job.episode_id,
            task_id=task.id,
            variant=variant.name,
            repeat=repeat,
            seed=seed,
            status="grading",
            steps=tuple(map(_without_reasoning_items, job.journal.ordered_steps())),
            final_step=trace.steps[-1].index if variant.search and trace.steps else None,
            stop_reason=stop_reason,
            stop_message=trace.stop_message,
            time=trace.time,
            usage=job.journal.usage,
            restarts=job.journal.restarts,
            outputs=tuple(outputs),
            outputs_left_out=tuple(trace.outputs.left_out),
        )

    async def _outside(self, trace: Trace) -> StopReason:
        name, version = trace.variant.agent, trace.job.run.settings.agent_version
        if self.settings.agents[name].mode == "gateway":
            return await solve_through_gateway(self.sandbox, self.settings.agents[name], trace)
        async with AsyncExitStack() as stack:
            try:
                with trace.job.waiting_for("other", "the agent's program to start"):
                    agent, episode = self.settings.agents[name], trace.session.footprint
                    starting = pipe.start(self.sandbox, name, agent, version, episode)
                    program = await stack.enter_async_context(starting)
            except InputError as error:
                # It started when this worker took the run, and it has not seen the task.
                raise SandboxError(str(error)) from None
            return await solve_outside(trace, program)


def _without_reasoning_items(step: Step) -> Step:
    """They are encrypted and large, and of no use once the episode has ended."""
    return step.replace(carried={name: value for name, value in step.carried.items() if name != "items"})
