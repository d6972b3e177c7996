"""Run the program in a reply, as a benchmark's scorer does. Its session holds no truth."""

from __future__ import annotations

import math
import sys
import types
from contextlib import suppress
from typing import Any


def main(given: dict[str, Any]) -> dict[str, Any]:
    """With a kind of `chart`, it also returns the values on the current axes, after one run and after two."""
    if not (chart := given.get("chart")):
        hosts: list[object] = []
        sys.addaudithook(lambda event, args: hosts.append(args[0]) if event == "socket.getaddrinfo" else None)
        return {"error": run(given["code"]), "wanted_network": bool(hosts)}
    from matplotlib import pyplot

    # A session's `show` closes the figures.
    vars(pyplot)["show"] = lambda *_, **__: None
    result: dict[str, Any] = {"error": run(given["code"])}
    for runs in ("once", "twice"):
        if not (result["error"] or (runs == "twice" and run(given["code"]))):
            with suppress(AttributeError, IndexError, TypeError, ValueError):
                # Asking for the axes would make some, and change what the second run draws on.
                result[runs] = list(map(rounded, drawn(pyplot.gca(), chart))) if pyplot.get_fignums() else []
    pyplot.close("all")
    return result


def run(code: str) -> str | None:
    """Returns its error."""
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv[:] = ["program.py"]
    vars(program)["__file__"] = "program.py"
    try:
        exec(compile(code, "program.py", "exec", dont_inherit=True), vars(program))
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            return f"{type(error).__name__}: {error}".encode(errors="replace").decode()[:300]
    return None


def drawn(axes: Any, chart: str) -> list[Any]:
    if chart in ("line", "radar"):
        # A radar's line ends where it began.
        return [
            y for line in axes.get_lines() for y in list(line.get_ydata())[: -1 if chart == "radar" else None]
        ]
    if chart == "pie":
        return [(wedge.theta2 - wedge.theta1) / 360 for wedge in axes.patches]
    if chart == "area":
        return [y for area in axes.collections for _, y in area.get_paths()[0].vertices if y != 0]
    if chart == "scatter":
        return [y for points in axes.collections for _, y in points.get_offsets()]
    return [bar.get_width() if chart == "hbar" else bar.get_height() for bar in axes.patches]


def rounded(value: Any) -> float | None:
    """By the value's own type, as the scorer rounds it: numpy and Python differ on 2.675. JSON has no NaN."""
    return float(round(value, 2)) if math.isfinite(value) else None
