"""What `audit`, `labels export` and `labels import` do to a run, wherever it is."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from common.errors import InputError, os_errors
from common.records.labels import Audit, Label
from common.wording import counted
from gradeq.analysis.calibration import calibrate_run, present_labels
from gradeq.analysis.data import RunData, load
from gradeq.console.terminal import warn
from gradeq.folders.finder import Source
from gradeq.folders.kept_files import gold_of, graders_of, outputs_of
from gradeq.folders.spreadsheet import Sheet
from gradeq.review.audit import next_audit, replacement_warning, review_order
from gradeq.review.caveats import caveats
from gradeq.review.label_sheet import HEADER, Defaults, read_labels, sheet_row
from gradeq.review.labels import changes, entries


async def _load(source: Source) -> RunData:
    return replace(await load(source.reader), labels=await source.labels(), audits=await source.audits())


async def add_audit(source: Source, size: int, seed: int | None, confirm: Callable[[str], None]) -> Audit:
    """`confirm` gets a warning before the sample replaces the reviewers' list, and raises to prevent that."""
    data = await _load(source)
    if warning := replacement_warning(data, drawn := next_audit(data, size, seed)):
        confirm(warning)
    await source.add(audits=[drawn])
    if missing := sum(len(variant.missing) for variant in data.variants):
        warn(f"The audit cannot cover the {counted(missing, 'episode')} with no grade yet.")
    return drawn


async def make_sheet(
    source: Source, *, everything: bool, unlabelled: bool, masked: bool
) -> tuple[bytes, str]:
    """Returns the sheet, and what it holds in words."""
    data = await _load(source)
    audits = () if everything else data.audits
    done = {label.episode_id for label in present_labels(data)[0]} if unlabelled else set()
    order = [episode for episode in review_order(data.rows, audits) if episode not in done]
    if not order:
        raise InputError(f"{data.run.name} has no scored episode {'left ' if unlabelled else ''}to label.")
    reader, rows = source.reader, {}
    rubric = (await reader.content(graders_of(data.run)[-1]) if data.run.rubric else None) or b""
    gold = {task.id: gold_of([task]) async for task in reader.tasks() if task.gold_files}
    async for episode in reader.episodes(set(order)):
        kept = {"File": outputs_of(episode), "Gold file": gold.get(episode.task_id, [])}
        files = {
            f"{kind} {each.file.name}": await reader.content(each) for kind in kept for each in kept[kind]
        }
        rows[episode.id] = sheet_row(
            episode, data.tasks[episode.task_id], rubric.decode(), files, masked=masked
        )
    sheet = Sheet(HEADER)
    for name in order:
        sheet.add(rows.pop(name))
    return sheet.content(), counted(len(order), "episode") + (", drawn at random" if audits else "")


def write_sheet(file: Path, content: bytes) -> None:
    if file.suffix.lower() in (".xlsx", ".json", ".jsonl"):
        raise InputError(f"The sheet is written as CSV. Use --out {file.with_suffix('.csv')}.")
    with os_errors(f"Cannot write {file}"):
        if file.is_file() and file.stat().st_size and file.read_bytes() != content:
            raise InputError(f"{file} exists, and may hold labels. Choose another --out, or delete it.")
        file.write_bytes(content)


async def add_labels(
    source: Source, file: Path, defaults: Defaults, encoding: str | None
) -> tuple[list[Label], list[Label]]:
    """Returns the sheet's labels, and those of them that are new or changed."""
    data = await _load(source)
    found = read_labels(file, data, defaults, encoding)
    seen = await source.grades_seen()
    await source.add(new := entries(changes(found, data), data.labels, seen))
    for by, calibration in calibrate_run(replace(data, labels=[*data.labels, *new]))[0].items():
        if any(label.by == by for label in found):
            for caveat in caveats(calibration):
                warn(caveat)
    return entries(found, data.labels, seen), new
