"""What `run`, `submit`, `regrade` and `verify` do, from settings to an exit status."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from common.errors import InputError
from common.model.client import ModelClient
from common.queues import control
from common.queues.status import cluster_status
from common.records.agents import unknown_agent
from common.records.episodes import RULES_VERSION, Usage, total_usage
from common.records.runs import ModelSpec, Run
from common.records.settings import RunSettings, WorkerSettings
from common.records.status import Pool, resume_arguments
from common.records.tasks import Task
from common.rules import count_rules, rule_in_words
from common.store.locks import run_lock
from common.store.redis_store import Store
from common.wording import counted, dollars
from gradeq.config import Config
from gradeq.connect import LONG_TIMEOUT, connect, home
from gradeq.console.status import warn_of_blockers
from gradeq.console.terminal import out, print_table, say, warn
from gradeq.exports.run_folder import folder_for
from gradeq.runner.follow import follow
from gradeq.runner.graders import check_evaluations, check_graders
from gradeq.runner.local_workers import LocalWorkers, local_workers
from grading.match import answers
from producer.planning.corrections import correct, read_corrected
from producer.planning.estimate import ASSUMPTION, estimate
from producer.planning.families import same_family
from producer.planning.graders import require_judge
from producer.planning.knowledge import match_tasks
from producer.planning.merge import regraded, update
from producer.planning.plan import plan_run
from producer.planning.prices import price_notes
from producer.planning.submit import Submission, graders_uploaded, prepared, submit, uploaded
from producer.problems import listed
from producer.tasks.load import TaskSet, load_tasks


async def run(config: Config, out_dir: Path | None, redis: str | None) -> int:
    async with connect(redis, LONG_TIMEOUT) as store, contextlib.AsyncExitStack() as workers:
        (config, chosen), local = await _gradable_tasks(config, redis), None
        async with prepared(store, config.run, chosen, config.name) as submission:
            _check_agents(submission.run, config.worker)
            name = submission.run.name
            folder = folder_for(name, out_dir)
            tell_of_older_rules(submission.run)
            if await _is_complete(store, submission):
                say(f"Run {name} is already complete. For a fresh run, give another --name or --seed.")
            else:
                pools: list[Pool] = ["agent", "grading"]
                if submission.run.settings.verifier_model:
                    pools.append("verifier")
                matched = await _matched(store, submission, config.worker)
                settings = _hiding(config.worker, *chosen.sources, folder)
                local = await workers.enter_async_context(
                    local_workers(store, matched.run, pools, settings, redis)
                )
                await _queue(store, matched, chosen)
                await save_restart(store, name, config, out_dir, redis)
        return await follow(store, name, folder, local, submission.episodes)


async def submit_only(config: Config, redis: str | None) -> int:
    """The keys are the workers', so a wrong one shows when they pause the run."""
    async with connect(redis) as store:
        config, chosen = await _gradable_tasks(config, redis)
        async with prepared(store, config.run, chosen, config.name) as submission:
            await _queue(store, await _matched(store, submission, config.worker), chosen)
            await save_restart(store, submission.run.name, config, None, redis)
            await warn_of_blockers(store, submission.run.name)
    out.print(submission.run.name)
    return 0


async def save_restart(
    store: Store, name: str, config: Config, out_dir: Path | None, redis: str | None
) -> None:
    """Leave the command that starts workers like this one's, for the dashboard and `status` to show."""
    arguments = [*resume_arguments(name), *config.worker_options]
    if out_dir:
        arguments += ["--out", str(out_dir.absolute())]
    # A password is never stored.
    if redis and not {"@", "?"} & set(redis):
        arguments += ["--redis", redis]
    await control.save_restart(store, name, config.restart or arguments)


async def regrade(
    name: str, config: Config, out_dir: Path | None, redis: str | None, *, correcting: bool = False
) -> int:
    async with connect(redis, LONG_TIMEOUT) as store, contextlib.AsyncExitStack() as workers:
        await check_graders(config.run, config.worker)
        async with run_lock(store, name), contextlib.AsyncExitStack() as uploads:
            updated = regraded(stored := await store.run(name), config.run)
            changed: list[Task] = []
            if correcting:
                updated, changed = await uploads.enter_async_context(_corrected(store, updated, config.run))
            require_judge(updated, changed)
            folder = folder_for(name, out_dir)
            pools = await unserved(store, "grading")
            warn_of_same_family(updated)
            local = await workers.enter_async_context(
                local_workers(store, updated, pools, config.worker, redis)
            )
            async with graders_uploaded(store, updated, config.run):
                queued = await control.regrade(store, updated, changed)
            say(f"Regrading {counted(queued, 'episode')} of {name}.")
        if stored.rules_version != updated.rules_version:
            _tell_of_new_rules(stored, updated, [task async for task in store.tasks(name)])
        return await follow(store, name, folder, local)


@contextlib.asynccontextmanager
async def _corrected(store: Store, planned: Run, given: RunSettings) -> AsyncIterator[tuple[Run, list[Task]]]:
    """The run and those of its tasks that the given file changes. The block stores them."""
    settings, file = read_corrected(planned, given, answers)
    say(file.reading.summary(settings), "dim")
    found = correct(planned, [task async for task in store.tasks(planned.name)], settings, file)
    for field, ids in found.fields.items():
        say(f"Correcting `{field}` of {counted(len(ids), 'task')}: {listed(ids)}.")
    if not found.changed:
        say("The file changes none of the run's tasks.")
    if found.left_out:
        say(f"The file lacks {counted(len(found.left_out), 'task')} of the run, and those stay as they are.")
    gold = (each for task in found.changed for each in task.gold_files)
    async with uploaded(store, planned.name, gold, file.data.read):
        yield found.run, found.changed


async def verify(name: str, config: Config, out_dir: Path | None, redis: str | None) -> int:
    async with connect(redis, LONG_TIMEOUT) as store, contextlib.AsyncExitStack() as workers:
        async with run_lock(store, name):
            updated = update(await store.run(name), config.run, "verify")
            folder = folder_for(name, out_dir)
            await _require_data(store, name, folder)
            local = await workers.enter_async_context(
                missing_workers(
                    store, updated.replace(explainer=None), ["verifier"], folder, config.worker, redis
                )
            )
            status = (await cluster_status(store, name)).runs[0]
            # Lifting a pause must not set agents to work.
            save = control.resume if status.finished == status.total else Store.save_run
            await save(store, updated)
            queued = status.verifying + await control.verify(store, name)
        say(f"Verifying {counted(queued, 'episode')} of {name}.")
        return await follow(store, name, folder, local)


@contextlib.asynccontextmanager
async def missing_workers(
    store: Store, run: Run, needed: Iterable[Pool], folder: Path, worker: WorkerSettings, redis: str | None
) -> AsyncIterator[LocalWorkers]:
    """Start one for a stored run in each of these pools, unless the pool has a worker already."""
    sources = [Path(run.settings.tasks)] if run.settings.tasks else []
    pools = [pool for pool in needed if await unserved(store, pool)]
    async with local_workers(store, run, pools, _hiding(worker, *sources, folder), redis) as local:
        yield local


def _hiding(worker: WorkerSettings, *truths: Path) -> WorkerSettings:
    return worker.replace(hidden=(*worker.hidden, *(path.absolute() for path in (*truths, home() / "redis"))))


async def _require_data(store: Store, name: str, folder: Path) -> None:
    for file in {file.sha256: file async for task in store.tasks(name) for file in task.files}.values():
        if not await store.files.exists(name, file):
            raise InputError(
                f"The verifier runs the agent's code again, and the store lacks {file.name}. "
                f"Attach the data files with `gradeq import {folder} --data DIR`."
            )


def _check_agents(planned: Run, worker: WorkerSettings) -> None:
    if problem := unknown_agent(planned.settings.agent, worker.agents):
        raise InputError(f"--agent: {problem}")


async def _matched(store: Store, submission: Submission, worker: WorkerSettings) -> Submission:
    async with contextlib.aclosing(ModelClient(worker)) as client:
        planned = await match_tasks(store, client, submission.run, submission.tasks)
    if planned.knowledge:
        used = sum(match.used for match in planned.knowledge.matches.values())
        tell = say if used else warn
        tell(f"The knowledge base has an entry for {used:,} of {counted(len(submission.tasks), 'task')}.")
    return replace(submission, run=planned)


async def unserved(store: Store, pool: Pool) -> list[Pool]:
    """The pool, if a command must start a worker of its own for it."""
    return [] if (await cluster_status(store)).has_standing_worker(pool) else [pool]


async def print_plan(config: Config, redis: str | None) -> int:
    config, chosen = await _gradable_tasks(config, redis)
    tasks = chosen.tasks
    planned = plan_run(config.run, tasks, config.name)
    _check_agents(planned, config.worker)
    episodes = len(tasks) * planned.settings.repeats
    costs = {variant.name: estimate(planned, variant, tasks) for variant in planned.variants}
    out.print(f"Run {planned.name}: {_matrix(planned, len(tasks))}")
    print_table(
        ("variant", ">episodes", ">tokens", ">cost"),
        ((name, f"{episodes:,}", f"{used.total:,}", dollars(used.cost)) for name, used in costs.items()),
    )
    _print_rules(planned, tasks)
    print_estimate(total_usage(costs.values()), ASSUMPTION, planned.all_models)
    return 0


def print_estimate(used: Usage, assumption: str, models: dict[str, ModelSpec]) -> None:
    cost = "" if used.cost is None else f" and {dollars(used.cost)}"
    out.print(f"Roughly {used.total:,} tokens{cost}, assuming {assumption}.")
    for note in price_notes(models):
        out.print(note)


def _print_rules(planned: Run, tasks: Iterable[Task]) -> None:
    rules = planned.rules
    counts = count_rules(rule_in_words(task, rules) for task in tasks)
    print_table(("rule", ">tasks"), ((rule, f"{count:,}") for rule, count in counts.items()))


def _tell_of_new_rules(stored: Run, updated: Run, tasks: list[Task]) -> None:
    say(f"It moves from version {stored.rules_version} of the match rules to the present ones:")
    _print_rules(updated, tasks)
    if any(task.metadata.get("atol") or task.metadata.get("accept") for task in tasks):
        warn("Its tasks were stored before `atol` and `accept` were read. They count only in a new run.")


def tell_of_older_rules(stored: Run) -> None:
    if stored.rules_version < RULES_VERSION:
        say(
            f"Run {stored.name} keeps version {stored.rules_version} of the match rules, as it began. "
            f"`gradeq regrade {stored.name}` moves it to the present ones."
        )


async def _gradable_tasks(config: Config, redis: str | None) -> tuple[Config, TaskSet]:
    """As `choose_tasks`, once the code that will grade them is known to load."""
    config, chosen = await choose_tasks(config, redis)
    await check_graders(config.run, config.worker)
    await check_evaluations(chosen.tasks, chosen.data, config.worker)
    return config, chosen


async def choose_tasks(config: Config, redis: str | None) -> tuple[Config, TaskSet]:
    """With the settings to store."""
    if config.run.failed_in:
        from gradeq.runner.failures import only_failures

        config = replace(config, run=await only_failures(config.run, redis))
    chosen = load_tasks(config.run, answers)
    say(chosen.reading.summary(config.run), "dim")
    if chosen.skipped:
        names = ", ".join(f"{task} ({', '.join(missing)})" for task, missing in chosen.skipped.items())
        say(f"Skipped {counted(len(chosen.skipped), 'task')} whose data is missing: {names}")
    for warning in chosen.warnings:
        warn(warning)
    return config, chosen


async def _is_complete(store: Store, submission: Submission) -> bool:
    verification = attrgetter("settings.verifier_model", "settings.aggregate")
    if not submission.stored or verification(submission.stored) != verification(submission.run):
        return False
    status = (await cluster_status(store, submission.run.name)).runs[0].replace(explaining=0)
    return status.state == "done" and not status.unverified and status.counts["graded"] == submission.episodes


async def _queue(store: Store, submission: Submission, chosen: TaskSet) -> None:
    planned, stored = submission.run, submission.stored
    for risk in await store.risks():
        warn(risk)
    warn_of_same_family(planned)
    for alias, spec in stored.models.items() if stored else ():
        if spec.base_url != (moved := planned.models[alias].base_url):
            warn(f"{alias} was served at {spec.base_url} and is now at {moved}. It should be the same model.")
    for note in price_notes(planned.all_models):
        say(note, "dim")
    await submit(store, submission, chosen)
    if stored and planned.settings.verifier_model:
        await control.verify(store, planned.name)
    say(f"{'Resuming' if stored else 'Queued'} run {planned.name}: {_matrix(planned, len(submission.tasks))}")


def warn_of_same_family(planned: Run) -> None:
    if not (judge := planned.settings.judge_model):
        return
    agents = {
        planned.models[variant.model].id if variant.model else variant.name for variant in planned.variants
    }
    if related := sorted(agent for agent in agents if same_family(agent, planned.models[judge].id)):
        warn(
            f"The judge {judge} is of the same family as {', '.join(related)}, and may share its blind spots."
        )


def _matrix(planned: Run, tasks: int) -> str:
    variants, repeats = len(planned.variants), planned.settings.repeats
    factors = (counted(tasks, "task"), counted(variants, "variant"), counted(repeats, "repeat"))
    return f"{' × '.join(factors)} = {counted(tasks * variants * repeats, 'episode')}."
