"""Check what a run needs of this machine and of the services that it uses."""

import asyncio
import contextlib
from collections.abc import Awaitable
from functools import partial
from typing import Literal, NamedTuple

from common.errors import GradeqError
from common.model.api import Request
from common.model.client import ModelClient
from common.model.preflight import model_problem
from common.model.retry import with_retries
from common.queues.status import cluster_status
from common.records.episodes import total_usage
from common.records.journal import Reply
from common.records.status import POOLS
from common.store.redis_store import Store
from common.wording import counted, shorten
from gradeq.config import Config
from gradeq.connect import connect, home, redis_url, sessions_folder
from gradeq.runner.worker_process import confinement_warning
from producer.planning.models import resolve_models
from producer.planning.prices import price_notes
from producer.problems import listed
from workers.agents.gateway.trial import MEAN, try_program
from workers.agents.worker import try_agent
from workers.sandbox import Sandbox

_ATTEMPTS = 3


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    subject: str
    message: str


async def examine(config: Config, redis: str | None) -> list[Finding]:
    checks = {"Redis": _redis(redis), "Sandbox": _sandbox(config), "Models": _models(config)}
    found = await asyncio.gather(*map(_findings, checks, checks.values()))
    return [finding for findings in found for finding in findings]


async def _findings(subject: str, check: Awaitable[list[Finding]]) -> list[Finding]:
    try:
        return await check
    except GradeqError as error:
        return [Finding("failed", subject, str(error))]


async def _redis(redis: str | None) -> list[Finding]:
    async with connect(redis, timeout=10) as store:
        workers = [worker.pool for worker in (await cluster_status(store)).workers if worker.alive]
        where = f"at {store.address}" if redis_url(redis) else f"a private server in {home()}"
        pools = ", ".join(f"{workers.count(pool)} {pool}" for pool in POOLS)
        findings = [Finding("ok", "Redis", f"{where}; workers: {pools}.")]
        findings += [Finding("warning", "Redis", risk) for risk in await store.risks()]
        findings += await _storages(store)
        await store.require_room()
    return findings


async def _storages(store: Store) -> list[Finding]:
    """The one for new runs, and those of the stored runs."""
    locations = store.locations
    locations.wait_seconds = 0

    async def for_new_runs() -> list[Finding]:
        if not locations.has_default:
            return [
                Finding("ok", "Storage", "new runs keep all in Redis. GRADEQ_STORAGE_URL moves files out.")
            ]
        await (storage := await locations.default()).check()
        return [Finding("ok", "Storage", f"new runs keep their files in {storage}.")]

    findings = await _findings("Storage", for_new_runs())
    for id in await locations.addresses():
        if (runs := await locations.runs_in(id)) and (problem := await locations.problem(runs[0])):
            findings.append(Finding("failed", "Storage", f"for {listed(runs)}: {problem}"))
    in_redis = [run for run in await store.run_names() if not await locations.of(run)]
    if in_redis and locations.has_default:
        findings.append(
            Finding("ok", "Storage", f"`gradeq move RUN` would take {listed(in_redis)} out of Redis.")
        )
    return findings


async def _sandbox(config: Config) -> list[Finding]:
    async with (
        Sandbox.start(config.worker, sessions_folder()) as sandbox,
        sandbox.session({}, 0) as session,
    ):
        cell = await session.run("import pandas", 60)
        agents = [
            await _findings(f"Agent {name}", _agent(sandbox, config, name)) for name in config.worker.agents
        ]
    packages = sandbox.info.package_list
    findings = [
        Finding("ok", "Sandbox", f"Python {sandbox.info.python} with {packages or 'no analysis library'}.")
    ]
    if cell.error:
        findings.append(
            Finding("failed", "Sandbox", "agent code cannot import pandas. Install it for --python.")
        )
    warning = confinement_warning(sandbox.info)
    return [
        *findings,
        Finding("warning" if warning else "ok", "Sandbox", warning or "agent code is fully confined."),
        *(finding for found in agents for finding in found),
    ]


async def _agent(sandbox: Sandbox, config: Config, name: str) -> list[Finding]:
    if config.worker.agents[name].mode == "gateway" and config.run.model:
        return await _tiny_task(sandbox, config, name)
    await try_agent(sandbox, config.worker, name)
    if config.worker.agents[name].mode == "gateway":
        return [Finding("ok", f"Agent {name}", "it starts. With --model, it is given a whole tiny task.")]
    return [Finding("ok", f"Agent {name}", "it starts, and says that it is ready.")]


async def _tiny_task(sandbox: Sandbox, config: Config, name: str) -> list[Finding]:
    agent, first = config.worker.agents[name], config.run.model[0]
    specs = resolve_models(config.run, [first, *agent.models.values()])
    async with contextlib.aclosing(ModelClient(config.worker)) as client:

        async def ask(model: str, request: Request) -> Reply:
            call = partial(client.models.generate, specs[agent.models.get(model, first)], request)
            return (await with_retries(call, _ATTEMPTS, config.worker.retry_seconds)).reply

        answer, steps, hints = await try_program(sandbox, name, agent, ask)
    used = total_usage(step.tokens for step in steps)
    spent = f"{counted(used.calls, 'call')} and {counted(used.total, 'token')}"
    if answer is None:
        found = Finding("warning", f"Agent {name}", f"it had not answered a tiny task after {spent}.")
    else:
        right = MEAN in answer
        said = f"it answered a tiny task with {shorten(answer, 200)!r}, after {spent}."
        found = Finding(
            "ok" if right else "warning", f"Agent {name}", said if right else f"{said} {MEAN} is right."
        )
    return [found, *(Finding("warning", found.subject, f"one of its tools failed. {hint}") for hint in hints)]


async def _models(config: Config) -> list[Finding]:
    specs = resolve_models(config.run, (*config.run.aliases, *config.run.models))
    if not specs:
        return [Finding("warning", "Models", "none was checked. Name one with --model or --config.")]
    findings = []
    async with contextlib.aclosing(ModelClient(config.worker)) as client:
        for alias, spec in specs.items():
            problem = await model_problem(client, spec, partial(client.models.generate, spec))
            findings.append(
                Finding("failed" if problem else "ok", f"Model {alias}", problem or f"at {spec.base_url}.")
            )
    level: Literal["ok", "warning"] = "ok" if all(spec.price for spec in specs.values()) else "warning"
    return [*findings, Finding(level, "Prices", " ".join(price_notes(specs)) or "you have set them all.")]
