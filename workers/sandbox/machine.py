"""What the machine, or the container, has left to give."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil


class Machine:
    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._groups = list(_control_groups(proc))

    def cores(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        for group in self._groups:
            version_1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
            match _words(group / "cpu.max") or version_1:
                case [quota, period] if quota.isdigit():
                    cores = min(cores, math.ceil(int(quota) / int(period)))
        return cores

    def free_memory(self) -> int:
        free: int = psutil.virtual_memory().available
        for group in self._groups:
            for limit_file, usage_file, prefix in (
                ("memory.max", "memory.current", ""),
                ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
            ):
                match _words(group / limit_file) + _words(group / usage_file):
                    case [limit, usage] if limit.isdigit() and int(limit) - int(usage) < free:
                        # Cached files count as used, but the kernel gives them up on demand.
                        kinds = (f"{prefix}inactive_file", f"{prefix}active_file")
                        cached = _total(group / "memory.stat", *kinds)
                        free = min(free, int(limit) - int(usage) + cached)
        return free

    def memory_kills(self) -> int:
        """How many processes the kernel has killed for want of memory."""
        return _total(self._proc / "vmstat", "oom_kill")


def _control_groups(proc: Path) -> Iterator[Path]:
    """The folders of this process's control groups and of their ancestors, whose limits bind it too."""
    memberships = [line.split(":", 2)[1:] for line in _text(proc / "self/cgroup").splitlines()]
    for mount in _text(proc / "self/mountinfo").splitlines():
        _, _, _, top, point, *_, options = mount.split()
        for controllers, path in memberships:
            wanted = {"cpu", "memory"} & set(controllers.split(",")) & set(options.split(","))
            if (" - cgroup " in mount and wanted) or (" - cgroup2 " in mount and not controllers):
                inner = Path(path).relative_to(top) if Path(path).is_relative_to(top) else Path()
                yield from (Path(point, level) for level in (inner, *inner.parents))


def _total(file: Path, *names: str) -> int:
    words = _words(file)
    return sum(int(words[words.index(name) + 1]) for name in names if name in words)


def _words(file: Path) -> list[str]:
    return _text(file).split()


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
