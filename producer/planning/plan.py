"""Plan a run: its settings, its name and the order of its episodes."""

import itertools
import platform
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from common.errors import InputError
from common.prompts import load_prompts, own_prompts
from common.records.agents import AGENTS, DEFAULT_AGENT, runs_code
from common.records.base import derive_seed, digest
from common.records.episodes import RULES_VERSION, episode_id
from common.records.runs import Run, check_run_name
from common.records.settings import OPTIONS, RunSettings
from common.records.tasks import Task
from producer.planning.graders import grader_names, with_graders
from producer.planning.knowledge import knowledge_identity, read_knowledge
from producer.planning.models import resolve_models
from producer.planning.prices import check_priced
from producer.planning.prompt_sets import prompt_sets, run_prompts
from producer.planning.temperatures import with_temperatures
from producer.planning.variants import plan_variants
from producer.planning.verifier import read_error_examples

MAX_EPISODES = 5_000_000
MAX_VARIANTS = 256


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: version(name) for name in ("gradeq", "openai", "arq")
    }


def plan_run(
    settings: RunSettings, tasks: Sequence[Task], name: str | None, stored: Run | None = None
) -> Run:
    """The run that the settings ask for. `stored`, the run of that name so far, lends it its judge."""
    settings, models = with_temperatures(_with_defaults(settings, stored), stored)
    sets = prompt_sets(settings, stored)
    variants = plan_variants(settings, models, sets)
    if len(variants) > MAX_VARIANTS or len(tasks) * len(variants) * settings.repeats > MAX_EPISODES:
        raise InputError(
            f"A run can have {MAX_VARIANTS} variants and {MAX_EPISODES:,} episodes. Split this one."
        )
    run = Run(
        name="",
        created=time.time(),
        settings=settings,
        variants=variants,
        models=resolve_models(settings, settings.replace(model=tuple(models)).aliases),
        prompts=load_prompts() | run_prompts(settings, stored),
        prompt_sets={label: own for label, own in sets.items() if label},
        error_examples=read_error_examples(settings.error_examples),
        knowledge=read_knowledge(settings),
        embedder=resolve_models(settings, [settings.embedding_model]).get(settings.embedding_model or ""),
        versions=versions(),
        data={file.sha256: file.name for task in tasks for file in (*task.files, *task.gold_files)},
        **present_rules(settings),
    )
    run = with_graders(run, settings)
    check_priced(run)
    return run.replace(name=check_run_name(name or default_name(run, tasks)))


def present_rules(settings: RunSettings) -> dict[str, Any]:
    """The fields of a new run that say how it is graded."""
    given = "rtol" in settings.model_fields_set
    return {"rtol_given": given, "rules_version": RULES_VERSION, "first_rules_version": RULES_VERSION}


def _with_defaults(settings: RunSettings, stored: Run | None) -> RunSettings:
    models = tuple(dict.fromkeys(settings.model))
    if not models:
        raise InputError("Name the model to evaluate with --model.")
    judge = settings.judge_model or (stored and stored.settings.judge_model)
    if not judge and len(models) > 1:
        raise InputError("With several models, name one judge for all of them with --judge-model.")
    nudge = tuple(dict.fromkeys(settings.nudge)) or (("a",) if settings.protocol == "paper" else ("b",))
    verified = settings.verifier_model or (stored and stored.settings.verifier_model)
    if not verified and (set(settings.search) - {"off"} or settings.error_examples):
        raise InputError("--search and --error-examples need a verifier. Name one with --verifier-model.")
    _check_agents_and_knowledge(settings)
    return settings.replace(
        model=models,
        temperature=tuple(dict.fromkeys(settings.temperature)),
        knowledge_mode=tuple(dict.fromkeys(settings.knowledge_mode))
        or ("full" if settings.knowledge else "off",),
        nudge=nudge,
        agent=tuple(dict.fromkeys(settings.agent)) or (DEFAULT_AGENT,),
        search=tuple(dict.fromkeys(settings.search)) or ("off",),
        judge_model=judge or models[0],
    )


def _check_agents_and_knowledge(settings: RunSettings) -> None:
    branching = [name for name, agent in AGENTS.items() if agent.can_branch]
    if set(settings.search) - {"off"} and set(settings.agent) - set(branching):
        raise InputError(f"--search can branch only the agents {', '.join(branching)}. Use --repeats.")
    if set(settings.knowledge_mode) - {"off"} and not settings.knowledge:
        raise InputError("--knowledge-mode needs a knowledge base. Name its folder with --knowledge.")
    if settings.knowledge and not settings.embedding_model:
        raise InputError("--knowledge matches by embeddings. Name a model for them with --embedding-model.")
    for name in settings.agent if "core" in settings.knowledge_mode else ():
        if not runs_code(name):
            raise InputError(f"The {name} agent has no session for core mode's definitions. Use full mode.")


def default_name(run: Run, tasks: Sequence[Task]) -> str:
    """The same command gives the same name, and so resumes."""
    settings = run.settings
    # A verifier that only watches can be added to a run. One that steers a search is part of it.
    steers = any(variant.search for variant in run.variants)
    aliases = {*(variant.model for variant in run.variants), settings.inspector_model, settings.judge_model}
    aliases.update(settings.agent_models)
    models = {alias: spec for alias, spec in run.models.items() if steers or alias in aliases}
    identity = digest(
        run.settings.model_dump(
            include={name for name in OPTIONS if OPTIONS[name].in_name}, exclude_defaults=True
        ),
        [variant.model_dump(exclude_defaults=True) for variant in run.variants],
        {alias: (spec.identity(), spec.base_url) for alias, spec in models.items()},
        _prompts_in_name(run),
        [(task.id, *_identity(task, run)) for task in tasks],
        *([settings.verifier_model, run.error_examples] if steers else []),
        *([knowledge_identity(run)] if run.knowledge else []),
        *grader_names(run),
    )
    return f"{name_from_file(run.settings.tasks or '')}-{identity[:6]}"


def _prompts_in_name(run: Run) -> object:
    if len(folders := run.settings.prompt_folders) > 1:
        return list(map(own_prompts, folders))
    return run.prompts if folders else None


def name_from_file(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", Path(path).stem).strip("-")[:60] or "run"


def _identity(task: Task, run: Run) -> tuple[object, ...]:
    """What was added after version 1 counts only where it is set, so that older names stay as they were."""
    added = task.own_rules if run.first_rules_version > 1 else ()
    return task.fingerprint, task.truth, task.rtol, *added


def new_tasks(run: Run, stored: Iterable[Task], wanted: Iterable[Task]) -> list[Task]:
    """Those of the wanted tasks that the run lacks. One that it has must be the same task."""
    known = {task.id: (_identity(task, run), task.benchmark) for task in stored}
    fresh = []
    for task in wanted:
        if task.id not in known:
            fresh.append(task)
        elif known[task.id] != (_identity(task, run), task.benchmark):
            raise InputError(
                f"Run {run.name} exists, and its task {task.id} had another question, data or answer. "
                "Choose another --name, or correct its answers with `gradeq regrade --tasks`."
            )
    return fresh


def episode_orders(run: Run, tasks: Iterable[Task]) -> Iterator[tuple[str, int]]:
    """Each episode's id and its place in the queue.

    Repeat by repeat, with tasks shuffled and variants side by side, so that a run stopped early is a
    fair sample. The place fits the 53 bits of a Redis score.
    """
    for repeat, task in itertools.product(range(run.settings.repeats), tasks):
        place = repeat << 28 | derive_seed("order", run.settings.seed, task.id, repeat) >> 3
        for number, variant in enumerate(run.variants):
            yield episode_id(task.id, variant.name, repeat), place * MAX_VARIANTS + number
