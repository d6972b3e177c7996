"""A series as the points of a small chart, 100 units each way."""

from collections.abc import Sequence
from typing import NamedTuple

Series = Sequence[tuple[float, float]]

_POINTS = 90
_SHORTEST_SECONDS = 60
_SMOOTHING = 10


class Chart(NamedTuple):
    line: str
    area: str
    peak: float
    seconds: float


def chart(series: Series) -> Chart:
    shown = series[:: -(len(series) // _POINTS + 1)][::-1]
    if len(shown) < 2:
        return Chart("", "", 0, _SHORTEST_SECONDS)
    end, peak = shown[-1][0], max(value for _, value in shown)
    seconds = max(end - shown[0][0], _SHORTEST_SECONDS)
    points = [(100 - 100 * (end - time) / seconds, 98 - 92 * value / (peak or 1)) for time, value in shown]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return Chart(line, f"{points[0][0]:.1f},100 {line} 100,100", peak, seconds)


def per_minute(counts: Series) -> Series:
    """The growth of a count, over the last few samples at each point."""
    pairs = ((counts[max(0, n - _SMOOTHING)], now) for n, now in enumerate(counts))
    return [(t1, max(0, v1 - v0) * 60 / (t1 - t0)) for (t0, v0), (t1, v1) in pairs if t1 > t0]
