"""Which storage holds a run's files, and how this process reaches it."""

import uuid
from pathlib import Path
from typing import NamedTuple

from common.errors import InputError, os_errors
from common.records.base import Record
from common.store.connection import Connection, run_key
from common.store.storage import STORAGES
from common.store.storage.base import NoMarker, Storage, StorageUnavailable
from common.store.storage.folder import Folder


class StorageSettings(NamedTuple):
    """What a process is told. Where none of it gives a storage, new runs stay in Redis."""

    url: str = ""
    """Where new runs go."""
    home: Path | None = None
    """The folder in GRADEQ_HOME."""
    private: bool = False
    """Redis is the private server, so with no `url`, new runs go to `home`."""


NO_STORAGE = StorageSettings()


class Address(Record):
    """What the store records of a storage."""

    url: str = ""
    """Empty for the folder in GRADEQ_HOME, so that a copy of that folder never touches the original."""
    endpoint: str = ""

    def __str__(self) -> str:
        return f"{self.url} on {self.endpoint}" if self.endpoint else self.url or "the folder in GRADEQ_HOME"


class Location(NamedTuple):
    """Where a run's files are. The field `storage` of its meta holds this as `STORAGE/FOLDER`."""

    storage: str
    """An id."""
    folder: str
    """Empty for a scratch run. It reads its payer's data files, and is too short-lived to leave Redis."""

    def __str__(self) -> str:
        return f"{self.storage}/{self.folder}"


class Locations:
    def __init__(self, connection: Connection, settings: StorageSettings) -> None:
        self._call, self._url, self._home = connection.call, settings.url, settings.home
        self.wait_seconds = connection.timeout
        """Seconds for which to wait for a storage that has stopped answering."""
        self.has_default = bool(settings.url) or settings.private
        self._found: dict[str, Storage] = {}
        self._default: Storage | None = None
        if settings.url:
            self._at(settings.url)

    async def of(self, run: str) -> Location | None:
        """None for a run that is all in Redis."""
        stored, payer = await self._call("HMGET", run_key(run, "meta"), "storage", "payer")
        if payer:
            lent = await self.of(payer.decode())
            return lent and lent._replace(folder="")
        return Location(*stored.decode().split("/", 1)) if stored else None

    async def for_results(self, run: str) -> Location | None:
        location = await self.of(run)
        return location if location and location.folder else None

    async def choose(self, run: str) -> Location | None:
        """A stored run keeps its location, whatever this process's URL is."""
        if await self._call("HEXISTS", run_key(run, "meta"), "run"):
            return await self.of(run)
        return await self.new(run) if self.has_default else None

    async def new(self, run: str) -> Location:
        storage = await self.default()
        # Each time, since a Redis that has failed over may have lost it.
        await self._record(storage)
        return Location(storage.id, f"runs/{run}-{uuid.uuid4().hex[:8]}")

    async def default(self) -> Storage:
        """The storage for new runs. It is set up on first use."""
        self._default = self._default or await self._find_default() or await self._create()
        return self._default

    def is_elsewhere(self, storage: Storage) -> bool:
        """Whether this process was given the URL of another storage."""
        return self._url.rstrip("/") not in ("", storage.url)

    async def reach(self, id: str) -> Storage:
        """This process's own URL comes first: one folder or server can have another name on each machine."""
        if id not in self._found:
            address = (await self.addresses()).get(id, Address())
            recorded = address.url or self._home_url()
            try:
                self._found[id] = await self._reach_at(self._url, id, address)
            except StorageUnavailable:
                if recorded == self._url:
                    raise
                self._found[id] = await self._reach_at(recorded, id, address)
        return self._found[id]

    async def problem(self, run: str) -> str | None:
        """Why this process cannot read and write the run's files."""
        try:
            if location := await self.for_results(run):
                await (await self.reach(location.storage)).check()
        except StorageUnavailable as error:
            return str(error)
        return None

    async def recheck(self, run: str) -> None:
        """Raise if the run's storage failed on its last use, and still does."""
        failed = {id: storage for id, storage in self._found.items() if not storage.reachable}
        if failed and (location := await self.for_results(run)) and location.storage in failed:
            await failed[location.storage].check()

    async def addresses(self) -> dict[str, Address]:
        stored = await self._call("HGETALL", "gq:storages")
        return {id.decode(): Address.model_validate_json(address) for id, address in stored.items()}

    async def folders(self) -> set[Path]:
        """Every folder of this machine that may hold transcripts."""
        urls = (self._url, self._home_url(), *(address.url for address in (await self.addresses()).values()))
        return {Folder(url).path for url in urls if url.lower().startswith("file:")}

    async def runs_in(self, id: str) -> list[str]:
        names = [name.decode() for name in await self._call("ZRANGE", "gq:runs", 0, -1)]
        return [name for name in names if (at := await self.for_results(name)) and at.storage == id]

    def _home_url(self) -> str:
        return self._home.absolute().as_uri() if self._home else ""

    def _at(self, url: str, id: str = "") -> Storage:
        if not (kind := STORAGES.get(url.partition("://")[0].lower())):
            raise InputError(
                "GRADEQ_STORAGE_URL should look like file:///FOLDER or s3://BUCKET/FOLDER. "
                "Unset it to keep files with the store."
            )
        return kind(url, id, self.wait_seconds)

    async def _reach_at(self, url: str, id: str, address: Address) -> Storage:
        if not url:
            raise NoMarker(f"The run's files are in {address}. Name that with GRADEQ_STORAGE_URL.")
        try:
            storage = self._at(url, id)
        except InputError as error:
            raise StorageUnavailable(str(error)) from None
        advice = f"The run's files are at {address}, so set AWS_ENDPOINT_URL to reach that server."
        # With no endpoint, the request would go to Amazon, where the bucket may be a stranger's.
        if storage.url == address.url and address.endpoint and not storage.endpoint:
            raise NoMarker(advice)
        try:
            await storage.find()
        except NoMarker:
            if not address.endpoint or storage.endpoint == address.endpoint:
                raise
            raise NoMarker(f"The storage at {storage} is another one. {advice}") from None
        return storage

    async def _find_default(self) -> Storage | None:
        for id, address in (await self.addresses()).items():
            storage = self._at(self._url or self._home_url(), id)
            try:
                if not isinstance(storage, Folder) or storage.path.exists():
                    await storage.find()
                    return self._found.setdefault(id, storage)
            except NoMarker:
                pass
            # To begin anew here would fill a mount point that is only empty for now.
            same = (address.url, address.endpoint) == (storage.url, storage.endpoint)
            if same and (runs := await self.runs_in(id)):
                raise NoMarker(
                    f"The storage at {storage} lacks the files of run {runs[0]}, which were there. Mount it, "
                    "or name another with GRADEQ_STORAGE_URL."
                )
        return None

    async def _create(self) -> Storage:
        storage = self._at(self._url or self._home_url(), uuid.uuid4().hex[:12])
        if self._home and not self._url:
            with os_errors(f"Cannot keep files in {self._home}", "Set GRADEQ_HOME."):
                self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        await storage.create()
        await self._record(storage)
        return self._found.setdefault(storage.id, storage)

    async def _record(self, storage: Storage) -> None:
        address = Address(url=self._url and storage.url, endpoint=storage.endpoint)
        await self._call("HSETNX", "gq:storages", storage.id, address.model_dump_json())
