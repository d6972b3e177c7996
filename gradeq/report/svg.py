"""The style of the plots, and their way from matplotlib into a page."""

import logging
import os
import re
import warnings
from collections.abc import Callable
from io import StringIO
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, FAINT, RULE, PAPER = "#1c2330", "#5a6475", "#e3e7ed", "#ffffff"
SERIES = ("#1f66c1", "#c2570c", "#0b8167", "#a4479b", "#8f7400", "#66707f")
DARK = {INK: "#e4e8ef", FAINT: "#9ba6b7", RULE: "#2a313d", PAPER: "#13171e"} | dict(
    zip(SERIES, ("#6fadff", "#ffa05c", "#48cfad", "#e590dc", "#dfc654", "#9ba6b7"), strict=True)
)
"""What plots.css puts in the place of each colour in dark mode."""

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 12.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.labelcolor": FAINT,
    "axes.labelsize": 12,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 1,
    "lines.linewidth": 2,
    "lines.markersize": 6.5,
    "lines.markeredgewidth": 0,
    "legend.loc": "upper left",
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "axes.labelpad": 7,
    "xtick.bottom": False,
    "ytick.left": False,
    **{f"{axis}tick.labelcolor": FAINT for axis in "xy"},
    **{f"{axis}tick.major.pad": 7 for axis in "xy"},
    **{f"{axis}tick.labelsize": 12 for axis in "xy"},
}


def to_svg(draw: Callable[[], "Axes"], name: str) -> tuple[int, str]:
    """Its height, and its elements. Their ids depend on `name`, so that plots can share a page."""
    # Its notes on font caches and configuration folders are no concern of the user's.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    # A notebook names a backend that may not be installed here, and the import would fail on it.
    backend = os.environ.pop("MPLBACKEND", None)
    import matplotlib.style

    if backend:
        os.environ["MPLBACKEND"] = backend

    # The reset keeps out a user's matplotlibrc.
    style = matplotlib.style.context(_STYLE | {"svg.hashsalt": name}, after_reset=True)
    with style, warnings.catch_warnings():
        # The reader's fonts draw the text, so matplotlib's need not have every character.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw().get_figure(root=True)
        assert figure
        figure.savefig(text := StringIO(), format="svg")
    elements = text.getvalue().partition("</defs>")[2].removesuffix("</svg>\n")
    # The ids of groups are the same in every plot, and nothing refers to them.
    return round(72 * figure.get_figheight()), re.sub(r'(?<=<g) id="\w+(\.\w+)?"|(?<=\n) +', "", elements)
