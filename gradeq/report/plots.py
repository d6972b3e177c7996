"""The kinds of plot, for `svg.to_svg` to draw.

Each is drawn once, as narrow as a phone or a paper's column, so names stand above their rows and wrap.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import ceil, floor
from textwrap import wrap
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from gradeq.report.formats import FORMATS, one_line
from gradeq.report.svg import FAINT, PAPER, SERIES

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

WIDTH = 380
"""In points, as are all lengths here."""
_LINE, _BAR, _GAP = 16, 21, 7
_MARGIN = 20
"""Half of the widest tick label."""
_LEGEND_HANDLE, _LEGEND_ROW = 52, 20
_UNITS: dict[str, Callable[[float], str]] = {
    "pct": lambda share: f"{100 * share:.0f}%",
    "signed": lambda share: f"{100 * share:+z.0f}".replace("-", "−").replace("+0", "0"),
    "n": lambda count: f"{count:,.0f}",
    "usd": lambda cost: "$" + f"{cost:.6f}".rstrip("0").rstrip("."),
}

Name = str | tuple[str, ...]
"""Each part of a tuple starts a line."""


def _axes(left: float, right: float, top: float, height: float, bottom: float) -> "Axes":
    """The margins are given, since matplotlib's own layout would draw each plot twice."""
    from matplotlib.figure import Figure

    whole = top + height + bottom
    figure = Figure((WIDTH / 72, whole / 72), frameon=False)
    box = (left / WIDTH, bottom / whole, 1 - (left + right) / WIDTH, height / whole)
    return figure.add_axes(box, frameon=False)


def _width(text: str) -> float:
    """A generous guess, in a font that only the reader's browser knows."""
    return sum(13 if east_asian_width(char) in "WF" else 10 if char.isupper() else 7.5 for char in text)


def _wrapped(name: Name, room: float) -> list[str]:
    parts = map(one_line, [name] if isinstance(name, str) else name)
    return [line for part in parts if part for line in wrap(part, int(room * len(part) / _width(part)))] or [
        ""
    ]


def _named_rows(names: Iterable[Name], room: float, top: int, bottom: int) -> tuple["Axes", list[float]]:
    """With the place of each row's bar, in points from the top. Tick labels would cost more to draw."""
    texts, places, height = [], [], 0.0
    for name in names:
        for line in _wrapped(name, room):
            texts.append((line, height + _LINE / 2))
            height += _LINE
        places.append(height + _BAR / 2)
        height += _BAR + _GAP
    axes = _axes(_MARGIN, _MARGIN, top, height, bottom)
    axes.set(yticks=[], ylim=(height, 0), autoscale_on=False)
    for line, place in texts:
        _write(axes, line, 0, place)
    return axes, places


def _write(axes: "Axes", text: str, share: float, place: float, **style: Any) -> None:
    axes.annotate(text, (share, place), xycoords=("axes fraction", "data"), va="center_baseline", **style)


def _legend_size(names: Sequence[str]) -> tuple[int, int]:
    """Its columns, and its height with a gap below. Only a legend of one column has names that wrap."""
    columns = max(1, int(WIDTH // (max(map(_width, names), default=0) + _LEGEND_HANDLE)))
    rows = ceil(sum(len(_wrapped(name, WIDTH - _LEGEND_HANDLE)) for name in names) / columns)
    return columns, 14 + _LEGEND_ROW * rows


def _legend(axes: "Axes", handles: Iterable["Artist"], names: Sequence[str], **style: Any) -> None:
    labels = ["\n".join(_wrapped(name, WIDTH - _LEGEND_HANDLE)) for name in names]
    axes.figure.legend(handles, labels, ncols=_legend_size(names)[0], **style)


def _scale(axis: "Axis", low: float, high: float, unit: str) -> None:
    """Round values that enclose the range, and fewer if they are long. Shares are marked in whole points."""
    from matplotlib.ticker import MaxNLocator

    factor = 1 if unit == "n" else 100
    locator = MaxNLocator(5 if high < 10_000 else 3, steps=[1, 2, 5, 10], integer=True)
    first = floor(factor * low)
    ticks = [tick / factor for tick in locator.tick_values(first, max(ceil(factor * high), first + 1))]
    axis.set_ticks(ticks, [_UNITS[unit](tick) for tick in ticks])
    axis.set_view_interval(ticks[0], ticks[-1], ignore=True)


def intervals(
    rows: Sequence[tuple[Name, float, float, float, int]],
    unit: str = "pct",
    mark: tuple[str, float] | None = None,
) -> "Axes":
    """Each row is a name, an estimate, its interval's ends and a colour. `mark` is a line to compare with."""
    names, estimates, lows, highs, numbers = zip(*rows, strict=True)
    colours = [SERIES[number % len(SERIES)] for number in numbers]
    axes, places = _named_rows(names, WIDTH - 2 * _MARGIN - 56, top=24 if mark else 4, bottom=24)
    reach = max(0.01, *map(abs, lows + highs))
    low, high = (0, 1) if unit == "pct" else (-reach, reach)
    _scale(axes.xaxis, low, high, unit)
    axes.grid(axis="x", clip_on=False)
    if mark:
        axes.axvline(mark[1], color=FAINT, linewidth=1, dashes=(4, 3), clip_on=False)
        # The name of a line near either end would run off the plot if it were centred.
        side = ("left", "center", "right")[min(int(3 * (mark[1] - low) / (high - low)), 2)]
        axes.text(mark[1], -8, mark[0], ha=side, color=FAINT, size=12)
    axes.hlines(places, lows, highs, colours, linewidth=6, alpha=0.4, capstyle="round", clip_on=False)
    axes.scatter(estimates, places, 100, colours, clip_on=False, zorder=3)
    for place, estimate in zip(places, estimates, strict=True):
        _write(axes, FORMATS[unit](estimate), 1, place - (_BAR + _LINE) / 2, ha="right", weight="bold")
    return axes


def points(rows: Sequence[Mapping[str, Any]], x: str, y: str) -> list[tuple[Any, Any]]:
    return [(row[x], row[y]) for row in rows]


def lines(
    series: Sequence[tuple[str, Sequence[tuple[float, float]], int, bool]],
    x_title: str,
    y_title: str,
    unit: str = "pct",
) -> "Axes":
    """Each series is a name, its points, a colour, and whether it is dashed."""
    names = [each[0] for each in series]
    axes = _axes(left=80, right=34, top=_legend_size(names)[1], height=170, bottom=46)
    axes.set(xlabel=x_title, ylabel=y_title, autoscale_on=False)
    for _, own, colour, dashed in series:
        style = ("o" if len(own) <= 20 else "") + ("--" if dashed else "-")
        axes.plot(*zip(*own, strict=True), style, color=SERIES[colour % len(SERIES)], clip_on=False)
    xs, ys = zip(*(point for each in series for point in each[1]), strict=True)
    _scale(axes.xaxis, min(xs), max(xs), "n")
    _scale(axes.yaxis, 0, 1 if unit == "pct" else max(ys), unit)
    axes.grid(axis="y", clip_on=False)
    _legend(axes, axes.lines, names)
    return axes


def over_runs(
    entries: Sequence[Mapping[str, Any]], names: Mapping[str, str], field: str, unit: str
) -> "Axes":
    """A line through a history's entries for each of `names`, by its label. Accuracy has its intervals."""
    from matplotlib.ticker import MaxNLocator

    labels = list(filter(None, names.values()))
    axes = _axes(left=84, right=8, top=_legend_size(labels)[1], height=170, bottom=46)
    axes.set(xlabel="Run, numbered as in the table", autoscale_on=False)
    for place, name in enumerate(names):
        own, colour = [each for each in entries if each["line"] == name], SERIES[place % len(SERIES)]
        # Side by side, so that no interval hides another.
        xs = [each["number"] + 0.06 * (place - (len(names) - 1) / 2) for each in own]
        axes.plot(xs, [each[field] for each in own], "o-", color=colour, clip_on=False)
        if field == "accuracy":
            lows, highs = ([each[end] for each in own] for end in ("ci_low", "ci_high"))
            axes.vlines(xs, lows, highs, colour, linewidth=6, alpha=0.3, capstyle="round", clip_on=False)
    last = max(each["number"] for each in entries)
    axes.set(xticks=range(last, 0, -ceil(last / 8)), xlim=(0.6, last + 0.4))
    highest = 1 if unit == "pct" else max(each[field] for each in entries)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10], integer=unit == "n").tick_values(0, highest)
    axes.set_yticks(ticks, [_UNITS[unit](tick) for tick in ticks])
    axes.set_ylim(0, ticks[-1])
    axes.grid(axis="y", clip_on=False)
    if labels:
        _legend(axes, axes.lines, labels)
    return axes


def shares(rows: Sequence[tuple[str, Mapping[str, int]]], colours: Mapping[str, int]) -> "Axes":
    """Each row is a name and its counts, which are stacked in the order of `colours`."""
    from matplotlib.patches import Patch

    labels = list(map(FORMATS["words"], colours))
    axes, places = _named_rows((name for name, _ in rows), WIDTH - 2 * _MARGIN, _legend_size(labels)[1], 2)
    axes.set(xticks=[], xlim=(0, 1))
    for place, (_, counts) in zip(places, rows, strict=True):
        start = 0.0
        for part in filter(counts.get, colours):
            share, text = counts[part] / sum(counts.values()), f"{counts[part]:,}"
            axes.broken_barh(
                [(start, share)], (place - _LINE / 2, _LINE), facecolor=SERIES[colours[part]], clip_on=False
            )
            if share * (WIDTH - 2 * _MARGIN) > 6 + _width(text):
                axes.text(start + share / 2, place, text, color=PAPER, ha="center", va="center_baseline")
            start += share
    _legend(axes, [Patch(color=SERIES[colour]) for colour in colours.values()], labels, handlelength=0.8)
    return axes
