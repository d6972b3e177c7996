"""Bring a run folder back into the store."""

import asyncio
from pathlib import Path

from common.batches import batches
from common.errors import InputError
from common.queues import control
from common.queues.repair import repair
from common.records.episodes import UNFINISHED, episode_id
from common.records.runs import Run, check_run_name
from common.records.tasks import DataFile
from common.store.locks import run_lock
from common.store.redis_store import Store
from gradeq.console.terminal import warn
from gradeq.folders.kept_files import gold_of, graders_of, outputs_of
from gradeq.folders.run_folder import RunFolder
from producer.planning.merge import merge
from producer.planning.plan import new_tasks
from producer.planning.submit import uploaded
from producer.problems import listed
from producer.tasks.data_files import DataFiles, base_name


async def import_run(store: Store, folder: RunFolder, name: str | None, data: Path | None) -> tuple[str, int]:
    """Returns the run's name and how many episodes were new. What the store already has is left as it is."""
    run = folder.run.replace(name=check_run_name(name or folder.run.name))
    async with run_lock(store, run.name):
        await repair(store, run.name, folder.tasks)
        return run.name, await _import(store, folder, run, data)


async def _import(store: Store, folder: RunFolder, run: Run, data: Path | None) -> int:
    stored = await store.find_run(run.name)
    if stored and stored.created != run.created:
        raise InputError(f"The store has another run named {run.name}. Import this one with --name.")
    known = [task async for task in store.tasks(run.name)]
    fresh, unfinished = new_tasks(run, known, folder.tasks()), _check(folder)
    labels, audits = list(folder.labels()), list(folder.audits())
    wanted = {file.sha256: file for task in folder.tasks() for file in task.files}
    kept = {each.file: each for each in (*graders_of(run), *gold_of(folder.tasks()))}
    held = {file: each for file, each in kept.items() if each.from_folder(folder.path) is not None}
    if absent := [each for each in graders_of(run) if each.file not in held]:
        raise InputError(
            f"{folder.path / absent[0].path} is missing, or is not the file that graded the run."
        )
    wanted |= {file.sha256: file for file in kept if file not in held}
    attached = DataFiles(data or folder.path)
    found = await _find(store, run.name, wanted, attached) if data else []
    await store.require_room()
    if stored:
        # The folder's run may have grown since.
        models = {alias: spec for alias, spec in run.models.items() if alias not in stored.models}
        grown = stored.replace(
            settings=run.settings, variants=run.variants, models=models, prompt_sets=run.prompt_sets
        )
        run = merge(stored, grown, "import").replace(usage=run.usage, unconfirmed=run.unconfirmed)
    run = run.replace(data=run.data | {file.sha256: file.name for file in (*wanted.values(), *held)})
    async with (
        uploaded(store, run.name, found, attached.read),
        uploaded(store, run.name, held, lambda file: iter([(folder.path / held[file].path).read_bytes()])),
    ):
        await store.save_run(run)
    if unfinished and not known:
        await control.pause(store, run.name, "it was imported unfinished. `gradeq resume` goes on with it.")
    await store.add_tasks(run.name, fresh)
    for figures in batches((folder.path / "figures").glob("*.png"), 32):
        await asyncio.gather(*(store.add_figure(run.name, each.name, each.read_bytes()) for each in figures))
    for output in (each for episode in folder.episodes() for each in outputs_of(episode)):
        if (content := output.from_folder(folder.path)) is None:
            warn(f"{folder.path / output.path} is missing or has changed, so its episode cannot be regraded.")
        else:
            await store.add_figure(run.name, output.file.sha256, content)
    added = await control.put_episodes(store, run.name, (it.under(run.rules) for it in folder.episodes()))
    await store.add_labels(run.name, labels)
    await store.add_audits(run.name, audits)
    return added


def _check(folder: RunFolder) -> bool:
    """Read every record before any is stored. Returns whether an episode is unfinished."""
    tasks = {task.id for task in folder.tasks()}
    variants = {variant.name for variant in folder.run.variants}
    unfinished = False
    for episode in folder.episodes():
        known = episode.task_id in tasks and episode.variant in variants
        if not known or episode.id != episode_id(episode.task_id, episode.variant, episode.repeat):
            raise InputError(f"{folder.path}: episode {episode.id} matches no task and variant of the run.")
        unfinished |= episode.status in UNFINISHED
    return unfinished


async def _find(store: Store, name: str, wanted: dict[str, DataFile], data: DataFiles) -> list[DataFile]:
    """The files that `data` has. The store must have the others."""
    names = {base_name(file.name) for file in wanted.values()}
    found = {data.describe(entry, entry).sha256 for entry in data.entries if base_name(entry) in names}
    absent = [file for file in wanted.values() if file.sha256 not in found]
    if missing := [file.name for file in absent if not await store.files.exists(name, file)]:
        raise InputError(f"{data.root} lacks {listed(missing)}, or their content is not what the run used.")
    return [file for file in wanted.values() if file.sha256 in found]
