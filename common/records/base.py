"""The base of everything that is stored."""

import hashlib
from typing import Any, Self

import orjson
from pydantic import BaseModel, ConfigDict

FORMAT = 1
"""The version of the run folder. The data in Redis has a version of its own."""


class Record(BaseModel):
    """Frozen data that skips fields that it does not know, so that later versions can add some."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True, protected_namespaces=())

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def digest(*parts: object) -> str:
    """A hash of JSON values that is the same on every machine and in every release."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that every model API and numpy accept."""
    return int(digest(*parts)[:8], 16) >> 1
