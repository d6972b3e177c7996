"""Take hosts, paths and reviewers' names out of a run's records, for a paper's supplement."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, TypeVar
from urllib.parse import urlsplit

from common.records.base import Record
from common.records.labels import Label, name_key
from common.records.runs import Run
from common.records.settings import OPTIONS

R = TypeVar("R", bound=Record)

_HIDDEN_URL = "https://hidden.invalid/v1"
_FOLDERS = r"(?<![\w/.:)\]])/(?:[A-Za-z_.][\w.@+-]*/)(?:[\w.@+-]+/)+"
_KEPT_FIELDS = frozenset({"question", "context", "truth", "answer"})


class Anonymiser:
    def __init__(self, run: Run, labels: Iterable[Label]) -> None:
        names = dict.fromkeys(label.reviewer for label in labels if label.by == "person")
        numbers = {key: number for number, key in enumerate(dict.fromkeys(map(name_key, names)), 1)}
        self._reviewers = {name: f"reviewer-{numbers[name_key(name)]}" for name in names}
        urls = {
            spec.base_url for spec in (*run.models.values(), *run.settings.models.values()) if spec.base_url
        }
        places = urls | {
            part for url in urls for part in (urlsplit(url).netloc, urlsplit(url).hostname) if part
        }
        longest_first = sorted(places, key=len, reverse=True)
        self._private = re.compile(
            "|".join([*(rf"\b{re.escape(place)}\b" for place in longest_first), _FOLDERS])
        )

    def hide(self, record: R) -> R:
        fields = self._walk("", record.model_dump())
        if isinstance(record, Label):
            fields["reviewer"] = self._reviewers.get(record.reviewer, record.reviewer)
            for name, alias in self._reviewers.items():
                fields["note"] = re.sub(rf"\b{re.escape(name)}\b", alias, fields["note"], flags=re.IGNORECASE)
        return type(record).model_validate(fields)

    def _walk(self, field: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {} if field == "query" else {key: self._walk(key, each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._walk(field, each) for each in value]
        if not isinstance(value, str) or field in _KEPT_FIELDS:
            return value
        if field == "base_url":
            return _HIDDEN_URL
        if field in OPTIONS and OPTIONS[field].path and value.startswith("/"):
            return PurePath(value).name
        # A mask of the same length, so that the graders' spans still point at their answers.
        return self._private.sub(lambda found: "x" * len(found[0]), value)
