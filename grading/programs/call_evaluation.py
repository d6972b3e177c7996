"""Call one of ScienceAgentBench's evaluation programs, with our judge for its figures."""

from __future__ import annotations

import base64
import importlib
import sys
import traceback
import types
from pathlib import Path
from typing import Any

LONGEST_TEXT = 4000


def main(given: dict[str, Any], score_figure: Any) -> dict[str, Any]:
    judge = sys.modules["gpt4_visual_judge"] = types.ModuleType("gpt4_visual_judge")
    vars(judge).update(
        encode_image=lambda image_path: base64.b64encode(Path(image_path).read_bytes()).decode(),
        score_figure=lambda pred_fig, gold_fig: tuple(score_figure(pred_fig, gold_fig)),
    )
    sys.path.insert(0, str(Path.cwd()))
    # The sandbox has no network, and each library reports a failed download in a way of its own.
    hosts: list[object] = []
    sys.addaudithook(lambda event, args: hosts.append(args[0]) if event == "socket.getaddrinfo" else None)
    evaluate = None
    try:
        evaluate = importlib.import_module(given["module"]).eval
        success, log = evaluate()
        return {"success": bool(success == 1), "log": text(log)}
    except BaseException as error:
        if evaluate and not hosts and is_due_to_outputs(error):
            return {"success": False, "log": text(f"The evaluation program raised {error!r}.")}
        trace = "".join(traceback.format_tb(error.__traceback__)[1:][-6:])
        summary = f"{type(error).__name__}: {error}"
        if hosts:
            summary = f"It tried to reach {hosts[-1]}, and the sandbox has no network. {summary}"
        return {"error": text(summary), "traceback": text(trace + summary)}


def is_due_to_outputs(error: BaseException) -> bool:
    """These programs raise on a table that lacks a column. A missing module is not the agent's fault."""
    if isinstance(error, OSError) and "benchmark/" in str(error):
        return False
    return isinstance(error, Exception) and not isinstance(error, (ImportError, MemoryError, PermissionError))


def text(value: object) -> str:
    return str(value).replace(f"{Path.cwd()}/", "").encode(errors="replace").decode()[:LONGEST_TEXT]
