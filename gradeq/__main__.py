"""The entry point of `gradeq` and of `python -m gradeq`."""

import gc
import os
import sys
from pathlib import Path


def main() -> None:
    # Our packages have everyday names, so a folder with the user's own `common.py` must not come first.
    ours = Path(__file__).resolve().parent.parent
    sys.path[:] = [entry for entry in sys.path if not _shadows(Path(entry).resolve(), ours)]

    # Imports and large runs make millions of objects and few cycles. At its default pace the collector
    # takes a fifth of the start-up, and as much again at the exit.
    gc.set_threshold(100_000)
    # Our own arrays are small, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from gradeq.cli import launch

    try:
        launch()
    finally:
        gc.freeze()


def _shadows(folder: Path, ours: Path) -> bool:
    names = ("common", "producer", "grading", "workers")
    if folder == ours or folder.name in ("site-packages", "dist-packages"):
        return False
    return any((folder / name).is_dir() or (folder / f"{name}.py").exists() for name in names)


if __name__ == "__main__":
    main()
