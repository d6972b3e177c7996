"""A series as the points of a small chart, 100 units each way."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

Series = Sequence[tuple[float, float]]

_POINTS = 90
_SHORTEST_SECONDS = 60
_SMOOTHING = 15
_LOWEST_TOP = 10
"""Or one waiting job would fill the chart."""


class Chart(NamedTuple):
    line: str
    area: str
    peak: float
    seconds: float


def chart(series: Series) -> Chart:
    """Each point is the highest of a fixed stretch of time, so that peaks stay as the chart moves on."""
    stretch = len(series) // _POINTS + 1
    shown = [max(part, key=itemgetter(1)) for _, part in groupby(series, lambda point: point[0] // stretch)]
    if len(shown) < 2:
        return Chart("", "", 0, _SHORTEST_SECONDS)
    end, peak = shown[-1][0], max(value for _, value in shown)
    seconds = max(end - shown[0][0], _SHORTEST_SECONDS)
    points = [
        (100 - 100 * (end - time) / seconds, 98 - 92 * value / max(peak, _LOWEST_TOP))
        for time, value in shown
    ]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return Chart(line, f"{points[0][0]:.1f},100 {line} 100,100", peak, seconds)


def per_minute(counts: Series) -> Series:
    """The growth of a count, over the last few samples at each point."""
    pairs = ((counts[max(0, n - _SMOOTHING)], now) for n, now in enumerate(counts))
    return [(t1, max(0, v1 - v0) * 60 / (t1 - t0)) for (t0, v0), (t1, v1) in pairs if t1 > t0]
