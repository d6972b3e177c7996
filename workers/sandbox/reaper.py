"""A worker's private folder, and the removal of what dead workers have left beside it.

A dead worker's fork server kills its sessions and removes their folders. This is for when both have died.
The living are told from the dead by a file lock, so machines must not share the sessions' folder.
"""

import fcntl
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from workers.sandbox.inside.removal import remove

MARKER = "GRADEQ_SANDBOX"
"""An environment variable that names, in every process of a sandbox, its worker's folder."""

_PREFIX = "worker-"


@contextmanager
def private_folder(root: Path) -> Iterator[Path]:
    """A folder that is locked for as long as this process lives."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
        with _locked(folder) as ours:
            # Another worker's reaper may have come between the two steps.
            if ours and folder.exists():
                try:
                    yield folder
                finally:
                    remove(folder)
                return


def reap(root: Path) -> None:
    for folder in root.glob(f"{_PREFIX}*"):
        with _locked(folder) as abandoned:
            if abandoned:
                _kill_marked(folder)
                remove(folder)


def signal_group(group: int, number: signal.Signals) -> None:
    # macOS answers "not permitted" for a group of zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _kill_marked(folder: Path) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARKER) == str(folder):
                signal_group(os.getpgid(process.pid), signal.SIGKILL)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    descriptor = None
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (FileNotFoundError, NotADirectoryError, PermissionError, BlockingIOError):
        yield False
    else:
        yield True
    finally:
        if descriptor is not None:
            os.close(descriptor)
