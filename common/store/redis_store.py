"""Runs, tasks, episodes and labels in Redis."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from pydantic import TypeAdapter

from common.batches import batches
from common.errors import GradeqError, InputError
from common.records.base import Record
from common.records.episodes import Episode, Status, slug, split_episode_id
from common.records.explanations import basis_of
from common.records.labels import Audit, Label
from common.records.runs import Run, SandboxInfo, check_run_name
from common.records.summaries import Summary
from common.records.tasks import Brief, DataFile, Task
from common.store.connection import Connection, open_connection, run_key
from common.store.migration import STORE_FORMAT, migrate
from common.store.packing import put_together, unconfirmed_usage, unpack, unpack_explanation, usage_by_role
from common.store.storage.data_files import StoredFiles
from common.store.storage.locations import NO_STORAGE, Locations, StorageSettings
from common.store.storage.results import Results

_GRADED = (b"graded", b"ungraded")
_SUMMARIES = TypeAdapter(list[Summary], config={"defer_build": True})


class NoSuchRun(InputError):
    pass


class RunDamaged(NoSuchRun):
    exit_status = 1

    def __init__(self, name: str, part: str) -> None:
        super().__init__(
            f"Redis has lost the {part} of run {name}, as it can when it evicts keys or crashes. "
            "The command that started the run repairs and finishes it."
        )


class Store:
    def __init__(self, connection: Connection, storage: StorageSettings = NO_STORAGE) -> None:
        self.connection, self.locations = connection, Locations(connection, storage)
        self.files, self.results = (
            StoredFiles(connection, self.locations),
            Results(connection, self.locations),
        )
        self.address, self.risks = connection.address, connection.risks
        self._call = connection.call

    async def run_names(self) -> list[str]:
        """Newest first."""
        return [name.decode() for name in await self._call("ZREVRANGE", "gq:runs", 0, -1)]

    async def find_run(self, name: str) -> Run | None:
        stored = await self._call("HGETALL", run_key(name, "meta"))
        meta = {field.decode(): value.decode() for field, value in stored.items()}
        if "run" not in meta:
            return None
        sandbox = SandboxInfo.model_validate_json(meta["sandbox"]) if "sandbox" in meta else None
        return Run.model_validate_json(meta["run"]).replace(
            sandbox=sandbox, usage=usage_by_role(meta), unconfirmed=unconfirmed_usage(meta)
        )

    async def run(self, name: str) -> Run:
        if run := await self.find_run(name):
            return run
        await self.require_whole(name)
        known = ", ".join((await self.run_names())[:10])
        hint = f"The latest runs are: {known}." if known else "It holds none: check --redis and GRADEQ_HOME."
        raise NoSuchRun(f"There is no run named {name!r} in the store. {hint}")

    async def lost_part(self, name: str) -> str | None:
        """What Redis has lost of the run, in words."""
        part: bytes | None = await self.connection.script("lost_part", {"run": name})
        return part.decode() if part else None

    async def require_whole(self, name: str) -> None:
        if part := await self.lost_part(name):
            raise RunDamaged(name, part)

    async def save_run(
        self, run: Run, payer: str | None = None, *, new_rules: bool = False, corrected: Iterable[Task] = ()
    ) -> None:
        """Create the run or change its settings. A scratch run has a `payer`, whose account it uses."""
        location = None if payer else await self.locations.choose(run.name)
        fields = {
            "run": run.model_dump_json(exclude={"usage", "unconfirmed", "sandbox"}),
            "revision": uuid.uuid4().hex,
            "created": str(run.created),
            "max_cost": str(run.settings.max_cost or ""),
            "max_tokens": str(run.settings.max_tokens_total or ""),
        }
        spent = {
            "spent_tokens": str(sum(used.total for used in run.usage.values())),
            "spent_cost": str(sum(used.cost or 0 for used in run.usage.values())),
            "unconfirmed_tokens": str(run.unconfirmed.total),
            "unconfirmed_cost": str(run.unconfirmed.cost or 0),
        }
        for role, used in run.usage.items():
            spent |= {f"usage:{role}:{name}": str(amount) for name, amount in used if amount is not None}
        await self._call("SETNX", "gq:format", STORE_FORMAT)
        await self.connection.script(
            "save_run",
            {
                "run": check_run_name(run.name),
                "fields": fields | ({"payer": payer} if payer else {}),
                "storage": location and str(location),
                "spent": spent,
                "new_rules": new_rules,
                "tasks": {slug(task.id): task.model_dump_json(exclude_defaults=True) for task in corrected},
                "sandbox": run.sandbox and run.sandbox.model_dump_json(),
                "blobs": list(run.data),
            },
        )

    async def agree_on_sandbox(self, name: str, ours: SandboxInfo) -> SandboxInfo:
        """The run's sandbox, which is `ours` if no worker has taken the run before."""
        await self._call("HSETNX", run_key(name, "meta"), "sandbox", ours.model_dump_json())
        agreed = await self._call("HGET", run_key(name, "meta"), "sandbox")
        return SandboxInfo.model_validate_json(agreed) if agreed else ours

    async def save_sandbox(self, name: str, sandbox: SandboxInfo) -> None:
        await self._call("HSET", run_key(name, "meta"), "sandbox", sandbox.model_dump_json())

    async def require_room(self, size: int = 0) -> None:
        if shortage := await self.connection.shortage(size):
            raise GradeqError(f"{shortage}. What it has stored is kept.")

    async def add_tasks(self, name: str, tasks: Iterable[Task]) -> None:
        for batch in batches(tasks, 500):
            rows = [
                {
                    "slug": slug(task.id),
                    "brief": task.model_dump_json(include=set(Brief.model_fields), exclude_defaults=True),
                    "task": task.model_dump_json(exclude_defaults=True),
                }
                for task in batch
            ]
            await self.require_room()
            await self.connection.script("add_tasks", {"run": name, "tasks": rows})

    async def tasks(self, name: str) -> AsyncIterator[Task]:
        """In the order of the task file."""
        for batch in batches(await self._call("LRANGE", run_key(name, "task_order"), 0, -1), 500):
            for stored in await self._call("HMGET", run_key(name, "tasks"), *batch):
                yield Task.model_validate_json(_present(stored, name, "tasks"))

    async def task(self, name: str, episode: str) -> Task:
        """The task of an episode."""
        stored = await self._call("HGET", run_key(name, "tasks"), split_episode_id(episode)[0])
        return Task.model_validate_json(_present(stored, name, "tasks"))

    async def statuses(self, name: str) -> dict[str, Status]:
        found: dict[str, Status] = {}
        async for page in self._scan(name, "statuses"):
            found |= {episode.decode(): status.decode() for episode, status in page.items()}
        return found

    async def _scan(self, name: str, part: str) -> AsyncIterator[dict[bytes, Any]]:
        """Redis finds the next page while the caller works on this one. A field can come twice."""

        def ask(cursor: int) -> asyncio.Task[Any]:
            return asyncio.create_task(self._call("HSCAN", run_key(name, part), cursor, "COUNT", 5000))

        cursor, page = await ask(0)
        while cursor:
            following = ask(cursor)
            try:
                yield page
                cursor, page = await following
            finally:
                following.cancel()
        yield page

    async def episode_ids(self, name: str) -> list[str]:
        """By variant, repeat and the task's place in its file."""
        statuses = await self.statuses(name)
        order = await self._call("LRANGE", run_key(name, "task_order"), 0, -1)
        await self.require_whole(name)
        tasks = {task.decode(): place for place, task in enumerate(order)}
        variants = {
            slug(variant.name): place for place, variant in enumerate((await self.run(name)).variants)
        }

        def place(episode: str) -> tuple[int, int, int]:
            task, variant, repeat = split_episode_id(episode)
            return variants.get(variant, len(variants)), repeat, tasks[task]

        return sorted(statuses, key=place)

    async def episodes(self, name: str, ids: Iterable[str] | None = None) -> AsyncIterator[Episode]:
        """Whole episodes: all, or those of `ids` that exist. A running one has its steps so far."""
        blanks, rules = _Blanks(self, run := await self.run(name)), run.rules
        for batch in batches(await self.episode_ids(name) if ids is None else ids, 200):
            rows = await self.connection.script("read", {"run": name, "episodes": batch})
            loaded = await self.results.load_all(name, [row[at] for row in rows for at in (1, 3, 5)])
            parts = zip(batch, rows, loaded[::3], loaded[1::3], loaded[2::3], strict=True)
            for episode, row, stored, verdicts, explanation in parts:
                status, _, error, _, verifier_error, _, explainer_error, journal = row
                if status in _GRADED:
                    _present(stored, name, "transcripts")
                if status:
                    base = unpack(stored) if stored else await blanks.episode(episode)
                    # An episode that awaits its grading loses `correct`, which its earlier grading keeps.
                    base = base if status == b"graded" else base.under(rules)
                    whole = put_together(base, status.decode(), error, verdicts, verifier_error, journal)
                    whole = whole.under(rules)
                    if explanation or explainer_error:
                        whole = await self._explained(name, whole, explanation, explainer_error)
                    yield whole

    async def _explained(
        self, name: str, episode: Episode, stored: bytes | None, error: bytes | None
    ) -> Episode:
        basis = basis_of(await self.task(name, episode.id), episode.answer, episode.correct, episode.score)
        explanation = unpack_explanation(stored).checked(basis) if stored else None
        return episode.replace(explanation=explanation, explainer_error=error and error.decode())

    async def episode(self, name: str, episode: str) -> Episode:
        async for found in self.episodes(name, [episode]):
            return found
        examples = ", ".join((await self.episode_ids(name))[:3])
        raise InputError(
            f"Run {name} has no episode {episode!r}. Ids are TASK:VARIANT:REPEAT, as in {examples}."
        )

    async def summaries(self, name: str, ids: Iterable[str] | None = None) -> AsyncIterator[Summary]:
        blanks = _Blanks(self, await self.run(name))
        for batch in batches(await self.episode_ids(name) if ids is None else ids, 2000):
            statuses = await self._call("HMGET", run_key(name, "statuses"), *batch)
            stored = await self._call("HMGET", run_key(name, "summaries"), *batch)
            for episode, status, summary in zip(batch, statuses, stored, strict=True):
                if summary and status in _GRADED:
                    yield Summary.model_validate_json(summary)
                elif status:
                    yield await blanks.summary(episode, status)

    async def unordered_summaries(self, name: str) -> AsyncIterator[list[Summary]]:
        """All of them, a few hundred at a time, and several times as quickly as by their ids.

        An episode can come twice, and then the later summary holds.
        """
        counts = await self._call("HGETALL", run_key(name, "counts"))
        seen: set[bytes] = set()
        async for page in self._scan(name, "summaries"):
            seen.update(page)
            for batch in batches(page.values(), 500):
                yield _SUMMARIES.validate_json(b"[%b]" % b",".join(batch))
                await asyncio.sleep(0)
        if (
            sum(int(counts.get(status, 0)) for status in _GRADED)
            == sum(map(int, counts.values()))
            == len(seen)
        ):
            return
        blanks = _Blanks(self, await self.run(name))
        async for page in self._scan(name, "statuses"):
            ungraded = ((each, status) for each, status in page.items() if status not in _GRADED)
            for part in batches(ungraded, 500):
                yield [await blanks.summary(each.decode(), status) for each, status in part]
                await asyncio.sleep(0)
            # These have got their summaries since those were scanned.
            if late := [each.decode() for each in page if page[each] in _GRADED and each not in seen]:
                yield [summary async for summary in self.summaries(name, late)]

    async def changes(self, name: str, since: int) -> tuple[list[str], int]:
        """The episodes whose status changed after a cursor, and the next cursor."""
        changed = await self._call("LRANGE", run_key(name, "changes"), since, since + 19_999)
        return [episode.decode() for episode in dict.fromkeys(changed)], since + len(changed)

    async def figure(self, name: str, figure: str) -> bytes | None:
        return await self.results.figure(name, figure)

    async def output(self, name: str, file: DataFile) -> bytes | None:
        """It is stored as a figure is, under its hash."""
        return file.checked(await self.figure(name, file.sha256))

    async def add_figure(self, name: str, figure: str, content: bytes) -> None:
        if await self.results.save_figures(name, {figure: content}):
            await self._call("HSET", run_key(name, "figures"), figure, content)

    async def labels(self, name: str, since: int = 0) -> list[Label]:
        stored = await self._call("LRANGE", run_key(name, "labels"), since, -1)
        return [Label.model_validate_json(label) for label in stored]

    async def add_labels(self, name: str, labels: Iterable[Label]) -> None:
        """An entry that the history already has is skipped."""
        await self._append(name, "labels", labels)

    async def audits(self, name: str) -> list[Audit]:
        stored = await self._call("LRANGE", run_key(name, "audits"), 0, -1)
        return [Audit.model_validate_json(audit) for audit in stored]

    async def add_audits(self, name: str, audits: Iterable[Audit]) -> None:
        await self._append(name, "audits", audits)

    async def _append(self, name: str, part: str, records: Iterable[Record]) -> None:
        for batch in batches((record.model_dump_json(exclude_defaults=True) for record in records), 1000):
            await self.connection.script("append", {"run": name, "part": part, "records": batch})


@asynccontextmanager
async def open_store(url: str, timeout: float, storage: StorageSettings = NO_STORAGE) -> AsyncIterator[Store]:
    async with open_connection(url, timeout) as connection:
        await migrate(connection)
        yield Store(connection, storage)


def _present(stored: bytes | None, run: str, part: str) -> bytes:
    if stored is None:
        raise RunDamaged(run, part)
    return stored


class _Blanks:
    """Episodes that have no record yet, made from their ids."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store = store
        self._run = run
        self._tasks: dict[str, tuple[str, str]] = {}
        self._variants = {slug(variant.name): variant.name for variant in run.variants}

    async def _cell(self, episode: str) -> tuple[dict[str, Any], str]:
        task, variant, repeat = split_episode_id(episode)
        if task not in self._tasks:
            found = await self._store.task(self._run.name, episode)
            self._tasks[task] = found.id, found.fingerprint
        task_id, fingerprint = self._tasks[task]
        name = self._variants.get(variant, variant)
        return {"id": episode, "task_id": task_id, "variant": name, "repeat": repeat}, fingerprint

    async def summary(self, episode: str, status: bytes) -> Summary:
        cell, _ = await self._cell(episode)
        # A regrade may have taken a graded episode's summary away since its status was read.
        return Summary.model_validate(cell | {"status": "grading" if status in _GRADED else status.decode()})

    async def episode(self, episode: str) -> Episode:
        cell, fingerprint = await self._cell(episode)
        return Episode(**cell, seed=self._run.episode_seed(fingerprint, cell["repeat"]), status="queued")
