"""What the pools that run agent code have in common."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from common.errors import InputError
from common.model.client import ModelClient
from common.queues.jobs import Job
from common.records.runs import Run, SandboxInfo
from common.records.settings import WorkerSettings
from common.records.status import Shortage
from common.records.tasks import Brief
from common.store.files import FileCache
from common.store.redis_store import Store
from workers.sandbox import Sandbox, SandboxError
from workers.sandbox.outputs import folders_for
from workers.sandbox.retry import with_retries

_CONFINEMENTS = ("none", "partial", "full")


@dataclass
class SandboxedHandler(ABC):
    store: Store
    models: ModelClient
    sandbox: Sandbox
    files: FileCache
    settings: WorkerSettings

    def shortage(self) -> Shortage | None:
        return self.sandbox.shortage

    def throttled(self, run: Run) -> bool:
        return self.models.limiter.throttled(run)

    @abstractmethod
    def models_of(self, run: Run) -> list[str]: ...

    @abstractmethod
    async def preflight(self, run: Run | None) -> None: ...

    @abstractmethod
    async def work(self, job: Job) -> None:
        """Do the job. It is tried again, from its journal, if the sandbox fails."""

    async def handle(self, job: Job) -> None:
        await with_retries(self.sandbox, lambda: self.work(job))

    @asynccontextmanager
    async def data_files(self, job: Job, task: Brief) -> AsyncIterator[dict[str, Path]]:
        async with AsyncExitStack() as stack:
            with job.waiting_for("other", "its data files"):
                files = await stack.enter_async_context(self.files.paths(job.run.name, task.files))
            yield files | folders_for(task.outputs)

    async def decline_reason(self, run: Run) -> str | None:
        # The run may have brought a folder that is newer than this worker. The cache holds gold files too.
        self.sandbox.hide({self.files.folder, *await self.store.locations.folders()})
        if reason := await self.models.unreachable(run, self.models_of(run)):
            return reason
        try:
            await self.preflight(run)
        except (InputError, SandboxError) as error:
            return str(error)
        return await self._sandbox_difference(run)

    async def packages(self, run: Run) -> str:
        """Those that the agent is told of. One that is newer than the run would change its prompts."""
        ours, theirs = self.sandbox.info, await self._sandbox_of(run)
        return (ours if _differences(ours, theirs) else theirs).package_list

    async def _sandbox_of(self, run: Run) -> SandboxInfo:
        return run.sandbox or await self.store.agree_on_sandbox(run.name, self.sandbox.info)

    async def _sandbox_difference(self, run: Run) -> str | None:
        ours, theirs = self.sandbox.info, await self._sandbox_of(run)
        if (differences := _differences(ours, theirs)) and not self.settings.any_packages:
            return (
                f"its sandbox differs from the run's: {differences}. Use --python, "
                "or allow it with --any-packages."
            )
        if _CONFINEMENTS.index(ours.confinement) < _CONFINEMENTS.index(theirs.confinement):
            await self.store.save_sandbox(
                run.name, theirs.replace(confinement=ours.confinement, gaps=ours.gaps)
            )
        return None


def _differences(ours: SandboxInfo, theirs: SandboxInfo) -> str:
    """Among the run's packages. More of them do no harm."""
    return "; ".join(
        f"{name} is {ours.packages.get(name, 'missing')} here and {version} there"
        for name, version in sorted(theirs.packages.items())
        if ours.packages.get(name) != version
    )
