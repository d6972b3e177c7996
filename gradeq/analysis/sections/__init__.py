"""The sections of a report, in order. They follow its opening, folded.

To add one, write a module here that works out its numbers, and `templates/sections/NAME.html`, which shows
them. Templates see only the summary, so all that the page says is in summary.json too.
"""

from collections.abc import Callable
from typing import NamedTuple

from common.records.base import FORMAT
from gradeq.analysis.data import Json, RunData, VariantData
from gradeq.analysis.sections import (
    accuracy,
    comparisons,
    criteria,
    failures,
    graders,
    official,
    process,
    selection,
    slices,
    stability,
    tasks,
    verification,
)


class Section(NamedTuple):
    name: str
    title: str
    about: str
    """What a reader finds on unfolding it."""
    of_run: Callable[[RunData], Json] = lambda _: {}
    """Its fields at the top of the summary."""
    of_variant: Callable[[VariantData], Json] = lambda _: {}
    """Its fields in each of the summary's `variants`."""


SECTIONS = (
    Section("accuracy", "Accuracy", "by variant and by group", accuracy.of_run, accuracy.of_variant),
    Section("slices", "Slices", "accuracy by columns of the task file", of_variant=slices.of_variant),
    Section("official", "Official scores", "by each benchmark's own scorer", of_variant=official.of_variant),
    Section("criteria", "Rubric", "which criteria are met", of_variant=criteria.of_variant),
    Section("comparisons", "Comparisons", "paired tests, and the tasks that changed", comparisons.of_run),
    Section(
        "failures",
        "Why it failed",
        "the failed tasks, and their causes",
        failures.of_run,
        failures.of_variant,
    ),
    Section("stability", "Stability", "pass@k, and the tasks that flip", of_variant=stability.of_variant),
    Section(
        "selection", "Best-of-N and search", "what more tries buy", selection.of_run, selection.of_variant
    ),
    Section(
        "verification",
        "Steps",
        "where the verifier found fault",
        verification.of_run,
        verification.of_variant,
    ),
    Section("graders", "Graders", "precision, recall and agreement", graders.of_run, graders.of_variant),
    Section("process", "Episodes", "outcomes, limits, tokens and time", process.of_run, process.of_variant),
    Section("tasks", "Tasks", "doubtful truths, and hard kinds of task", tasks.of_run, tasks.of_variant),
)


def summarise(data: RunData) -> Json:
    variants: list[Json] = [{"name": each.variant.name} for each in data.variants]
    summary: Json = {"format": FORMAT, "run": data.run.name, "variants": variants}
    for section in SECTIONS:
        summary |= section.of_run(data)
        for found, each in zip(variants, data.variants, strict=True):
            found |= section.of_variant(each)
    return summary
