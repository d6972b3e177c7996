"""What `explain` does, from settings to an exit status."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from common.errors import InputError
from common.queues import control
from common.queues.status import cluster_status
from common.records.runs import Run
from common.store.locks import run_lock
from common.store.redis_store import Store
from common.wording import counted, dollars
from gradeq.config import Config
from gradeq.connect import LONG_TIMEOUT, connect
from gradeq.console.terminal import out, plain, print_table, say, warn
from gradeq.exports.run_folder import folder_for
from gradeq.runner.follow import follow
from gradeq.runner.launch import missing_workers, print_estimate
from producer.planning.explanations import ASSUMPTION, Plan, plan_explanations, with_explainer


async def explain(
    name: str, model: str | None, config: Config, out_dir: Path | None, redis: str | None
) -> int:
    async with connect(redis, LONG_TIMEOUT) as store, contextlib.AsyncExitStack() as workers:
        async with run_lock(store, name):
            run = with_explainer(await store.run(name), config.run, model)
            status, folder = (await cluster_status(store, name)).runs[0], folder_for(name, out_dir)
            if status.finished < status.total or status.verifying:
                raise InputError(
                    f"Run {name} has unfinished episodes. Let them finish first, or cancel them."
                )
            plan, local = await _plan(store, run), None
            if plan.sharing or status.explaining:
                local = await workers.enter_async_context(
                    missing_workers(store, run.without_verifier(), ["verifier"], folder, config.worker, redis)
                )
                await control.resume(store, run)
            await control.explain(store, name, plan.sharing)
        return await follow(store, name, folder, local, show=_print_causes, explanations=True)


async def print_cost(name: str, model: str | None, config: Config, redis: str | None) -> int:
    async with connect(redis, LONG_TIMEOUT) as store:
        run = with_explainer(await store.run(name), config.run, model)
        used = (await _plan(store, run, "Would explain")).estimate
    explainer = {alias: spec for alias, spec in run.models.items() if alias == run.explainer}
    print_estimate(used, ASSUMPTION, explainer)
    return 0


async def _plan(store: Store, run: Run, verb: str = "Explaining") -> Plan:
    plan = await plan_explanations(store, run)
    wrong = f"Run {run.name} has {counted(plan.misses, 'wrong episode')}"
    say(
        f"{wrong}, of which {run.explainer} has explained {plan.explained:,}."
        if plan.explained
        else f"{wrong}."
    )
    if plan.sharing:
        shared = plan.episodes - len(plan.sharing)
        also = f", and {shared:,} more that gave the same answers" if shared else ""
        say(f"{verb} {counted(len(plan.sharing), 'episode')}{also}.")
    if plan.empty:
        say(f"Left out: {counted(plan.empty, 'episode')} in which the agent wrote nothing.")
    if plan.without_data:
        warn(
            f"No change can be tried for {counted(plan.without_data, 'episode')}, since the store lacks "
            "their data files. Attach them with `gradeq import DIR --data DIR`, and explain again."
        )
    return plan


def _print_causes(summary: Mapping[str, Any]) -> None:
    rows = [
        (variant["name"], cause["title"], f"{cause['episodes']:,}", f"{cause['reproduced']:,}")
        for variant in summary["variants"]
        for cause in variant["failures"]["causes"]
    ]
    if rows:
        print_table(("variant", "cause", ">episodes", ">reproduced by code"), rows)
        explainer = summary["explainer"]
        cost = "" if explainer["cost"] is None else f" and {dollars(explainer['cost'])}"
        models = ", ".join(explainer["models"])
        out.print(plain(f"These are a model's opinions ({models}), and change no grade."))
        out.print(
            f"They took {explainer['tokens']:,} tokens{cost}. report.html shows them, under Why it failed."
        )
