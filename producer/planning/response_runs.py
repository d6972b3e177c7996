"""Plan and queue a run whose responses were made elsewhere."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from common.batches import batches
from common.errors import InputError
from common.prompts import load_prompts
from common.queues import control
from common.queues.repair import repair
from common.records.base import digest
from common.records.runs import Run, Variant, check_run_name
from common.records.settings import RunSettings
from common.records.tasks import DataFile
from common.store.locks import run_lock
from common.store.redis_store import Store
from producer.planning.earlier_digest import CONTENT, digest_for
from producer.planning.graders import grader_names, require_judge, with_graders
from producer.planning.merge import rtol_stated_anew, update
from producer.planning.models import resolve_models
from producer.planning.plan import MAX_VARIANTS, name_from_file, present_rules, versions
from producer.planning.prices import check_priced
from producer.planning.prompt_sets import run_prompts
from producer.planning.submit import graders_uploaded, uploaded
from producer.responses.load import Responses

_OWN_RULES = "task_rules"
"""The key in `Run.versions` of the digest of the tasks' `atol` and `accept`, if any has them."""
_USAGE = "responses_usage"
"""That of the digest of their tokens and costs, if any has them."""
_RUN_CODE = ("TableBench", "ScienceAgentBench")


@asynccontextmanager
async def prepared_grading(
    store: Store, source: Path, responses: Responses, settings: RunSettings, name: str | None
) -> AsyncIterator[Run]:
    """The run for these responses. No other command changes it until the block ends."""
    planned = _plan(source, responses, settings)
    # The first look gives the name to lock, and refuses another file's run before a repair could touch it.
    name = (await _new_or_stored(store, planned, source, responses, settings, name)).name
    async with run_lock(store, name):
        await repair(store, name, responses.tasks)
        yield await _new_or_stored(store, planned, source, responses, settings, name)


def _plan(source: Path, responses: Responses, settings: RunSettings) -> Run:
    if len(responses.variants) > MAX_VARIANTS:
        raise InputError(
            f"{source} has over {MAX_VARIANTS} variants. Check its `variant` column, or split it."
        )
    run = Run(
        name="",
        created=time.time(),
        settings=settings.replace(model=(), inspector_model=None, repeats=responses.repeats),
        variants=tuple(Variant(name=variant) for variant in responses.variants),
        models=resolve_models(settings, [settings.judge_model]),
        prompts=load_prompts() | run_prompts(settings),
        versions=versions(),
        **present_rules(settings),
    )
    run = with_graders(run, settings)
    run = run.replace(data=run.data | {file.sha256: file.name for file in _needed_files(run, responses)})
    require_judge(run, responses.with_files_or_rubric)
    check_priced(run)
    return run


async def _new_or_stored(
    store: Store, planned: Run, source: Path, responses: Responses, settings: RunSettings, name: str | None
) -> Run:
    """A new run, or the stored one if it has these very responses under these rules. Nothing is written."""
    content = await digest_for(store, responses, name, name_from_file(str(source.absolute())))
    digests = {CONTENT: content, _OWN_RULES: responses.own_rules, _USAGE: responses.usage}
    run = planned.replace(versions=planned.versions | {key: it for key, it in digests.items() if it})
    name = name or await _default_name(store, source, run)
    if not (stored := await store.find_run(check_run_name(name))):
        return run.replace(name=name)
    if stored.versions.get(CONTENT) != content or _differs_in_usage(stored, run):
        raise InputError(
            f"Run {name} exists, with other tasks, responses, costs or labels. Choose another --name."
        )
    if stored.corrections:
        raise InputError(
            f"Run {name} has these responses, and its tasks have been corrected since. "
            f"Use `gradeq report {name}`, or choose another --name."
        )
    wanted = run.replace(prompts=stored.prompts | run_prompts(settings))
    if (
        _rules(stored) != _rules(wanted)
        or _differs_in_added_rules(stored, wanted)
        or stored.grader_files != run.grader_files
    ):
        raise InputError(
            f"Run {name} has these responses under another protocol, tolerance, judge or grader. "
            f"Use `gradeq regrade {name}`, or choose another --name."
        )
    return update(stored, settings, "regrade")


def _needed_files(run: Run, responses: Responses) -> list[DataFile]:
    """Only code that grades has a use for the data."""
    tasks = responses.with_files_or_rubric
    data = (file for task in tasks if run.graders or task.benchmark in _RUN_CODE for file in task.files)
    return [*data, *(file for task in tasks for file in task.gold_files)]


async def _default_name(store: Store, source: Path, run: Run) -> str:
    """The name that version 1 gave, unless what was added since tells this run from the one that has it."""
    stem, identity = name_from_file(str(source.absolute())), (run.versions[CONTENT], _rules(run))
    holder = await store.find_run(name := f"{stem}-{digest(*identity)[:8]}")
    if _differs_in_added_rules(holder, run) if holder else _OWN_RULES in run.versions:
        name = f"{stem}-{digest(*identity, run.versions.get(_OWN_RULES), run.rtol_given)[:8]}"
        holder = await store.find_run(name)
    if holder and _differs_in_usage(holder, run):
        return f"{stem}-{digest(name, run.versions.get(_USAGE))[:8]}"
    return name


def _differs_in_usage(stored: Run, run: Run) -> bool:
    return stored.first_rules_version > 1 and stored.versions.get(_USAGE) != run.versions.get(_USAGE)


def _differs_in_added_rules(stored: Run, run: Run) -> bool:
    own = stored.versions.get(_OWN_RULES) != run.versions.get(_OWN_RULES)
    return (own and stored.first_rules_version > 1) or rtol_stated_anew(stored, run)


def _rules(run: Run) -> tuple[object, ...]:
    judge = run.settings.judge_model
    return (
        run.rules.model_dump(exclude={"rtol_given", "version", "graders", "rubric", "corrections"}),
        judge and run.models[judge].identity(),
        run.settings.prompts and run.prompts,
        *grader_names(run),
    )


async def submit_responses(store: Store, run: Run, responses: Responses) -> int:
    """Safe to repeat after an interruption at any point. Returns how many responses were new to the run."""
    async with (
        uploaded(store, run.name, _needed_files(run, responses), responses.content),
        graders_uploaded(store, run, run.settings),
    ):
        await control.resume(store, run)
    await control.retry(store, run.name)
    await store.add_tasks(run.name, responses.tasks())
    added = 0
    for batch in batches(responses.episodes(run), 200):
        added += await control.put_episodes(store, run.name, (episode for episode, _ in batch))
        await store.add_labels(run.name, (label for _, label in batch if label))
    return added
