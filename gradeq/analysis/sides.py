"""What the arguments of `compare` name: runs, or variants of runs."""

from collections.abc import Mapping, Sequence

from common.errors import InputError
from gradeq.analysis.columns import require_columns
from gradeq.analysis.comparison import Side
from gradeq.analysis.data import RunData, load
from gradeq.console.terminal import say
from gradeq.folders.finder import Finder, is_folder
from gradeq.folders.run_folder import default_folder
from producer.problems import listed


async def find_pairs(
    finder: Finder, names: Sequence[str], run: str | None, by: Sequence[str] = ()
) -> list[tuple[Side, Side]]:
    """The first is the baseline of all the others. A run given alone is all of its variants."""
    run = run or await _run_with_variants(finder, names)
    wanted = [(run, name) for name in names] if run else [_split(name) for name in names]
    runs = {
        where: await load(await finder.find(where), by)
        for where in dict.fromkeys(where for where, _ in wanted)
    }
    require_columns([data.columns for data in runs.values()])
    return pair_up(wanted, runs)


def pair_up(wanted: Sequence[tuple[str, str | None]], runs: Mapping[str, RunData]) -> list[tuple[Side, Side]]:
    """Each that is wanted is a key of `runs`, with one of its variants or None for all."""
    baseline, *others = (
        _sides(where, runs[where], variant, alone=len(runs) == 1) for where, variant in wanted
    )
    if others:
        return [pair for other in others for pair in _match(baseline, other)]
    if len(baseline) < 2:
        name = ":".join(filter(None, wanted[0]))
        raise InputError(f"{name} is one variant. Name another to compare it with, as RUN or RUN:VARIANT.")
    return [(baseline[0], other) for other in baseline[1:]]


async def find_variants(finder: Finder, name: str) -> list[Side]:
    """Those of RUN or DIR, or the one of RUN:VARIANT."""
    where, variant = _split(name)
    return _sides(where, await load(await finder.find(where)), variant, alone=True)


def _split(name: str) -> tuple[str, str | None]:
    """Both a folder's name and a variant's can hold a colon."""
    ends = [index for index, char in enumerate(name + ":") if char == ":"]
    end = next((end for end in reversed(ends) if is_folder(name[:end])), ends[0])
    return name[:end], name[end + 1 :] or None


async def _run_with_variants(finder: Finder, names: Sequence[str]) -> str | None:
    """The one run in the store whose variants these are, if the first is no run itself."""
    where = _split(names[0])[0]
    if is_folder(where) or is_folder(default_folder(where)) or not (store := await finder.store()):
        return None
    if where in (known := await store.run_names()):
        return None
    runs = [await store.run(name) for name in known]
    having = [run.name for run in runs if set(names) <= {variant.name for variant in run.variants}]
    if len(having) > 1:
        raise InputError(f"Several runs have these variants: {listed(having)}. Choose one with --run.")
    for name in having:
        say(f"Comparing variants of run {name}.")
    return next(iter(having), None)


def _sides(where: str, data: RunData, variant: str | None, *, alone: bool) -> list[Side]:
    sides = [
        Side(each.variant.name if alone else f"{where}:{each.variant.name}", each) for each in data.variants
    ]
    if chosen := [side for side in sides if variant in (None, side.data.variant.name)]:
        return chosen
    raise InputError(f"{where} has no variant {variant!r}. It has: {listed(map(_variant, sides))}.")


def _match(baselines: Sequence[Side], others: Sequence[Side]) -> list[tuple[Side, Side]]:
    """Runs of several variants pair by name. No variant may drop out unseen."""
    if len(baselines) == 1:
        return [(baselines[0], other) for other in others]
    by_name = {_variant(side): side for side in baselines}
    if by_name.keys() != set(map(_variant, others)):
        raise InputError(
            f"The baseline has the variants {listed(by_name)}, "
            f"and the other has {listed(map(_variant, others))}. Say which to compare, as RUN:VARIANT."
        )
    return [(by_name[_variant(other)], other) for other in others]


def _variant(side: Side) -> str:
    return side.data.variant.name
