"""The verifier pool: one job scores the steps of one episode, in a session that it rebuilds once."""

import re
from dataclasses import dataclass

from common.errors import InputError
from common.queues.jobs import Job
from common.records.agents import THROUGH_GATEWAY
from common.records.episodes import Episode, Step, Verdict, slug
from common.records.runs import Run
from common.records.status import Pool
from common.records.tasks import Brief
from workers.handler import SandboxedHandler
from workers.sandbox import Cell, ReplayMismatch, Session
from workers.sandbox.replay import ReplayDiffers, printed_otherwise, replay
from workers.verifier.loop import Verifier


class VerifierHandler(SandboxedHandler):
    pool: Pool = "verifier"

    def models_of(self, run: Run) -> list[str]:
        return list(filter(None, [run.settings.verifier_model, run.settings.document_model]))

    async def preflight(self, run: Run | None) -> None:
        if run and not self.models_of(run):
            raise InputError("it has no verifier model.")

    async def work(self, job: Job) -> None:
        # The job's own copy lacks the verdicts of an earlier job that failed part of the way.
        episode = await self.store.episode(job.run.name, job.episode_id)
        try:
            error = await self._verify(job, episode)
        except (ReplayDiffers, ReplayMismatch) as difference:
            error = f"{difference} The verdicts from there on are missing."
        await job.save_verdicts(_verdicts(job, episode), error)

    async def _verify(self, job: Job, episode: Episode) -> str | None:
        """Returns why it stopped early. A verdict builds on the earlier ones, so one failure ends it."""
        task = Brief.model_validate_json(job.task_json)
        ours = job.run.variant(slug(episode.variant)).model is not None
        if all(job.journal.steps.get(step.index, step).verdict for step in episode.path()):
            return None
        async with (
            self.data_files(job, task) as files,
            self.sandbox.session(files, episode.seed, job.run.name) as session,
        ):
            rebuilt = _Rebuilt(session, job.run.settings.timeout, ours)
            verifier = Verifier(job, self.models, task, episode.seed, rebuilt.state)
            line: list[Step] = []
            for step in episode.path():
                with job.waiting_for("code", "the agent's code"):
                    followed = await rebuilt.follow(step)
                line.append(await verifier.judge([*line, job.journal.steps.get(step.index, followed)]))
                if inquiry := line[-1].inquiry:
                    return f"Step {step.index} has no verdict, nor has any later one. {inquiry.failure}"
        return None


def _verdicts(job: Job, episode: Episode) -> dict[int, Verdict]:
    """The transcript stays as it came, so an output that only the verifier saw goes with the verdict."""
    verdicts = {}
    for step in episode.steps:
        judged = job.journal.steps.get(step.index, step)
        if judged.verdict:
            seen = {"output": judged.output, "error": judged.error} if judged.output != step.output else {}
            verdicts[step.index] = judged.verdict.replace(**seen)
    return verdicts


@dataclass
class _Rebuilt:
    session: Session
    timeout: float
    ours: bool
    """False for a trajectory that was made elsewhere."""
    _clock: float = 0

    async def state(self) -> Session:
        return self.session

    async def follow(self, step: Step) -> Step:
        """Run the step's code, and check it against the record. A step with no record is given one."""
        self._clock += step.time
        ran_out_of_time = self.ours and step.error and self._clock >= self.timeout
        if step.code is None or ran_out_of_time:
            return step
        if step.request.startswith(THROUGH_GATEWAY):
            # The probes get whatever state the code leaves here, and the record stands.
            await self.session.run(step.code, self.timeout)
            return step
        if self.ours:
            # A slower machine must not cost a verdict.
            await replay(self.session, step, 2 * self.timeout)
            return step
        cell = await self.session.run(step.code, self.timeout)
        if step.output is None:
            return step.replace(output=cell.output, error=cell.error)
        if not _agrees(cell, f"{step.output}\n{step.error or ''}"):
            raise printed_otherwise(step)
        return step


def _agrees(cell: Cell, recorded: str) -> bool:
    """Other harnesses trim their output, mix warnings in, and write a traceback in a way of their own."""
    if cell.error:
        raised = re.findall(r"^[\w.]*?(\w+)(?::|$)", cell.error, re.MULTILINE)
        return any(name in recorded for name in raised)
    return recorded.split() in (cell.output.split(), f"{cell.output} {cell.stderr}".split())
