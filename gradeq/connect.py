"""Find the store: the server that the user names, or the private one in GRADEQ_HOME."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from common.queues.status import cluster_status
from common.records.status import ClusterStatus
from common.store.files import FileCache
from common.store.private.server import private_server
from common.store.redis_store import NoSuchRun, Store, open_store
from common.store.storage.locations import StorageSettings

LONG_TIMEOUT = 600
"""Seconds for which workers, and commands that follow a run, wait for a Redis that has gone away."""


def home() -> Path:
    return Path(os.environ.get("GRADEQ_HOME") or ".gradeq").expanduser()


def file_cache(store: Store) -> FileCache:
    return FileCache(store, home().resolve() / "files")


def sessions_folder() -> Path:
    return home().resolve() / "sessions"


def redis_url(flag: str | None) -> str | None:
    return flag or os.environ.get("GRADEQ_REDIS_URL") or None


def has_store(redis: str | None) -> bool:
    """Whether there is a store to look in, short of making an empty one."""
    return bool(redis_url(redis)) or (home() / "redis").is_dir()


def require_store(redis: str | None, run: str) -> None:
    """For a command that only reads a run, and so must not make a store."""
    if not has_store(redis):
        raise NoSuchRun(f"There is no run named {run!r}, and no store here. Check --redis and GRADEQ_HOME.")


@asynccontextmanager
async def connect(redis: str | None, timeout: float = 30) -> AsyncIterator[Store]:
    with ExitStack() as stack:
        url = redis_url(redis) or stack.enter_context(private_server(home()))
        storage_url = os.environ.get("GRADEQ_STORAGE_URL", "").strip()
        storage = StorageSettings(storage_url, home() / "storage", private=not redis_url(redis))
        async with open_store(url, timeout, storage) as store:
            yield store


async def read_status(redis: str | None, run: str | None = None, timeout: float = 30) -> ClusterStatus:
    """That of an empty cluster where there is no store."""
    if run:
        require_store(redis, run)
    if not has_store(redis):
        return ClusterStatus(time=time.time())
    async with connect(redis, timeout) as store:
        return await cluster_status(store, run)
