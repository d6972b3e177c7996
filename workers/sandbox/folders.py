"""Session folders. Agent code chooses what is in them, so nothing here follows a link."""

import asyncio
import errno
import os
import shutil
import stat
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePath

MAX_ENTRIES = 20_000


async def in_thread(work: Callable[..., None], *arguments: object) -> None:
    """Finishes even if cancelled, so that nothing is written to a folder after its removal."""
    future = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise


def fill(folder: Path, files: Mapping[str, Path]) -> None:
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)


def copy(source: Path, target: Path) -> None:
    def copy_regular(file: str, destination: str) -> None:
        if stat.S_ISREG(os.lstat(file).st_mode):
            shutil.copy2(file, destination)

    shutil.copytree(source, target, symlinks=True, copy_function=copy_regular)


def exceeds(folder: Path, limit: int) -> bool:
    """Whether it holds more than `limit` bytes, or too many entries."""
    size = entries = 0
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as listing:
            for entry in listing:
                size += entry.stat(follow_symlinks=False).st_size
                entries += 1
                if size > limit or entries > MAX_ENTRIES:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return False


def is_inside(name: PurePath) -> bool:
    return bool(name.parts) and not name.is_absolute() and ".." not in name.parts


def read(folder: Path, name: PurePath, limit: int) -> bytes:
    """The first `limit` bytes of a regular file in the folder."""
    with ExitStack() as stack, suppress(OSError, ValueError):
        descriptor = None
        for part in (str(folder), *name.parts) if is_inside(name) else ():
            descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            stack.callback(os.close, descriptor)
        if descriptor is not None and stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
            return os.read(descriptor, min(limit, status.st_size))
    raise FileNotFoundError(errno.ENOENT, "No such file in the session's folder", str(name))
