"""Explanations run in the verifier pool, whose workers have the sandbox that they need."""

from functools import partial

from common.model.failures import CallFailed
from common.queues.jobs import Job
from common.queues.status import cluster_status
from common.records.explanations import JOB_SUFFIX, why_no_code
from common.records.runs import Run
from common.records.tasks import Task
from common.rules import decider, rule_for
from workers.explainer.dialogue import InvalidReply
from workers.explainer.loop import INVALID_REPLIES, Explainer
from workers.explainer.proof import Prover
from workers.verifier.worker import VerifierHandler


class ExplainingHandler(VerifierHandler):
    """Takes both kinds of the pool's jobs. Only those that explain come with a truth."""

    def models_of(self, run: Run) -> list[str]:
        return [*super().models_of(run), *filter(None, [run.explainer])]

    async def decline_reason(self, run: Run) -> str | None:
        """A model that has no work now need not be up."""
        if run.explainer:
            status = (await cluster_status(self.store, run.name)).runs[0]
            if status.verifying and not status.explaining:
                run = run.replace(explainer=None)
            elif status.explaining and not status.verifying:
                run = run.without_verifier()
        return await super().decline_reason(run)

    async def work(self, job: Job) -> None:
        if not job.episode_id.endswith(JOB_SUFFIX):
            return await super().work(job)
        run, task = job.run, Task.model_validate_json(job.task_json)
        episode = await self.store.episode(run.name, job.episode_id.removesuffix(JOB_SUFFIX))
        if episode.correct is not False:
            return await job.save_explanation(None)
        has_data = all([await self.store.files.exists(run.name, file) for file in task.files])
        no_code = why_no_code(task, by_grader=bool(decider(task, run.rules)), has_data=has_data)
        files, rule = partial(self.data_files, job, task), rule_for(task, run.rules)
        try:
            async with Prover(
                self.sandbox, files, run.name, task, episode, rule, run.settings.timeout
            ) as prover:
                explanation = await Explainer(job, self.models, task, episode, prover, no_code).explain()
        except InvalidReply as problem:
            error = f"{INVALID_REPLIES} of the explainer's replies could not be used. The last: {problem}."
            return await job.save_explanation(None, error)
        except CallFailed as failure:
            return await job.fail(str(failure))
        return await job.save_explanation(explanation)
