"""A folder, on this machine or mounted on all."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from common.errors import InputError
from common.store.storage.base import Storage

if TYPE_CHECKING:
    from obstore.store import LocalStore


class Folder(Storage):
    def __init__(self, url: str, id: str = "", wait_seconds: float = 0) -> None:
        super().__init__(url, id, wait_seconds)
        if not (found := re.fullmatch(r"file://(?:localhost)?(/.+)", self.url, re.IGNORECASE)):
            raise InputError("GRADEQ_STORAGE_URL needs a folder's whole path, as in file:///mnt/gradeq.")
        self.path = Path(unquote(found[1]))

    def __str__(self) -> str:
        return str(self.path)

    def _open(self) -> LocalStore:
        from obstore.store import LocalStore

        self.path.stat()
        return LocalStore(self.path)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, FileExistsError):
            return "not a directory"
        number = re.search(r"\(os error (\d+)\)|code: (\d+)", str(error))
        if code := getattr(error, "errno", None) or (number and int(number[1] or number[2])):
            return os.strerror(code).lower()
        return str(error).partition("\n")[0]

    def _create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        super()._create()

    def _put(self, path: str, content: bytes | Iterator[bytes]) -> None:
        """obstore does not sync, and a power cut must not leave Redis pointing at what was never written."""
        file = self.path / self._key(path)
        new_folders = [folder for folder in file.parents if not folder.exists()]
        super()._put(path, content)
        for each in (file, file.parent, *(folder.parent for folder in new_folders)):
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _delete(self, keys: list[str]) -> None:
        for key in keys:
            (self.path / key).unlink(missing_ok=True)

    def _delete_folder(self, folder: str) -> None:
        """With the drafts of writers that were killed, which obstore does not list."""
        self._require_marker()
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path / self._key(folder))
