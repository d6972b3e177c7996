"""A page of transcripts for each task that the report names, to read with no server."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path

from jinja2 import Environment

from common.batches import split
from common.records.base import digest
from common.records.episodes import Episode, Step, slug
from common.records.explanations import CAUSES
from common.replies.code import code_blocks
from gradeq.analysis.data import RunData
from gradeq.analysis.rows import Row
from gradeq.folders.run_folder import RunFolder
from gradeq.report.formats import FORMATS, html_templates, shortened

FOLDER = "report_tasks"
_EPISODES = 12
"""How many a page has, unless the report names more."""
_STEPS = 100
_CHARACTERS = 10_000
_FIGURE_BYTES = 2_000_000


def anchor(episode: str, step: int | None = None) -> str:
    """Within its task's page."""
    return episode.partition(":")[2] + ("" if step is None else f":{step}")


def page_of(task_id: str) -> str:
    """The hash keeps apart ids that differ only in case, which some file systems do not."""
    return f"{FOLDER}/{slug(task_id).lstrip('.')[:60]}-{digest(task_id)[:6]}.html"


class Transcripts:
    """Gives the report its links, and then writes the pages that they lead to."""

    def __init__(self, data: RunData) -> None:
        """The rows are in the order of the folder's episodes."""
        self._data = data
        self._task_ids = {slug(task): task for task in data.tasks}
        self._named: dict[str, set[str]] = defaultdict(set)

    def link(self, task_id: str | None, episode: str | None = None, step: int | None = None) -> str | None:
        task_id = task_id or self._task_ids.get((episode or "").partition(":")[0])
        if task_id is None or task_id not in self._data.tasks:
            return None
        self._named[task_id].update([episode] if episode else [])
        return page_of(task_id) + (f"#{anchor(episode, step)}" if episode else "")

    def pages(self, folder: RunFolder) -> Iterator[tuple[str, str]]:
        by_task = split(
            (row for row in self._data.rows if row.task_id in self._named), lambda row: row.task_id
        )
        chosen = {each for task, rows in by_task.items() for each in _choose(rows, self._named[task])}
        places = {place for place, row in enumerate(self._data.rows) if row.id in chosen}
        found = split(map(_trimmed, folder.episodes_at(places)), lambda episode: episode.task_id)
        short = shortened(each.variant.name for each in self._data.variants)
        for task in self._named:
            yield (
                page_of(task),
                _templates()
                .get_template("transcripts.html")
                .render(
                    run=self._data.run.name,
                    short=short,
                    task=self._data.tasks[task],
                    episodes=found.get(task, []),
                    total=len(by_task.get(task, ())),
                    figure=_Figures(folder.path / "figures").embed,
                ),
            )


def _choose(rows: Sequence[Row], named: set[str]) -> set[str]:
    """The named ones, each variant's misses and passes in turn, and those whose explanations they share."""
    kinds = split(rows, lambda row: (row.variant, row.correct)).values()
    in_turn = (row.id for row in chain.from_iterable(zip_longest(*kinds)) if row and row.id not in named)
    chosen = named.union(islice(in_turn, max(_EPISODES - len(named), 0)))
    return chosen | {row.explanation.episode for row in rows if row.id in chosen and row.explanation}


def _trimmed(episode: Episode) -> Episode:
    """Only what a page shows stays in memory: the line to the answer, less the middle of long outputs."""
    line, half = episode.path(), _STEPS // 2
    shown = line if len(line) <= _STEPS else (*line[:half], *line[-half:])
    steps = tuple(
        step.replace(
            reasoning="", carried={}, stderr="", prompt=_cut(step.prompt), output=_cut(step.output or "")
        )
        for step in shown
    )
    return episode.replace(steps=steps, final_step=None, earlier_gradings=())


def _cut(text: str) -> str:
    gap, half = "\n[... the middle is left out ...]\n", _CHARACTERS // 2 - 20
    return text if len(text) <= _CHARACTERS else f"{text[:half]}{gap}{text[-half:]}"


def _parts(step: Step) -> list[tuple[str, bool]]:
    """The reply's prose and code, in order. Each comes with whether it is code."""
    parts, position, text = [], 0, _cut(step.text)
    for block in code_blocks(text):
        parts += [(text[position : block.start].strip(), False), (block.code.strip("\r\n"), True)]
        position = block.end
    parts.append((text[position:].strip(), False))
    if step.code and not position:
        parts.append((step.code, True))
    return [part for part in parts if part[0]]


class _Figures:
    """They go into the page, so that it can be sent on, until it has grown large."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._room = folder, _FIGURE_BYTES

    def embed(self, name: str) -> str | None:
        with suppress(OSError, ValueError):
            file = self._folder / Path(name).name
            if (size := file.stat().st_size) <= self._room:
                self._room -= size
                return f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}"
        return None


@cache
def _templates() -> Environment:
    templates = html_templates("gradeq.report", {**FORMATS, "cut": _cut})
    templates.globals |= {"anchor": anchor, "causes": CAUSES, "parts": _parts}
    return templates
