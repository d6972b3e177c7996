"""Accuracy and cost over runs of the same tasks, and what changed from each run to the next."""

from collections.abc import Sequence

from gradeq.analysis.comparison import Side, caveats, compare
from gradeq.analysis.data import Json, RunData, VariantData
from gradeq.analysis.sections.accuracy import headline, selection_warning
from gradeq.analysis.sections.process import spending

_SHARED = 0.5


def history(runs: Sequence[RunData]) -> list[Json]:
    """One series for each set of tasks, the one with the latest run first."""
    in_order = sorted(runs, key=lambda data: data.run.created)
    places = by_tasks([{task.fingerprint for task in data.tasks.values()} for data in in_order])
    found = ([in_order[place] for place in own] for own in places)
    return [series(own) for own in sorted(found, key=lambda own: -own[-1].run.created)]


def by_tasks(fingerprints: Sequence[set[str]]) -> list[list[int]]:
    """The places of the runs in each series, given their tasks from the oldest run on.

    A run follows the one whose tasks are most like its own, if at least half of each one's are shared.
    """
    found: list[list[int]] = []
    for place, own in enumerate(fingerprints):
        latest = (fingerprints[each[-1]] for each in found)
        shares = [len(own & other) / max(len(own), len(other), 1) for other in latest]
        if max(shares, default=0) >= _SHARED:
            found[shares.index(max(shares))].append(place)
        else:
            found.append([place])
    return found


def series(runs: Sequence[RunData]) -> Json:
    """A variant follows the last of its name. Where every run has only one, names do not matter."""
    alone = all(len(data.variants) == 1 for data in runs)
    last: dict[str, Side] = {}
    entries = []
    for number, data in enumerate(runs, 1):
        for each in data.variants:
            line, side = "" if alone else each.variant.name, Side(_name(data, each), each)
            change = compare([(last[line], side)])[0] if line in last and each.scored else None
            entries.append({"number": number, "line": line, **_entry(data, each, change)})
            if each.scored:
                last[line] = side
    return {"runs": len(runs), "entries": entries}


def _name(data: RunData, variant: VariantData) -> str:
    return data.run.name + (f":{variant.variant.name}" if len(data.variants) > 1 else "")


def _entry(data: RunData, variant: VariantData, change: Json | None) -> Json:
    warnings = caveats(change) if change else []
    if variant.missing and not change:
        warnings.append(f"{_name(data, variant)} has no grade for {len(variant.missing)} of its episodes.")
    if (warning := selection_warning(data.run)) and not change:
        warnings.append(warning)
    return {
        "run": data.run.name,
        "created": data.run.created,
        "variant": variant.variant.name,
        "tasks": len(variant.scores.rows),
        **headline(variant),
        **spending(variant),
        "change": change,
        "warnings": warnings,
    }
