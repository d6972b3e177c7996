"""The search box. `gradeq search` does the work in a process of its own, so no pattern can hold up a page."""

import orjson

from common.errors import InputError
from gradeq.analysis.search import Match
from gradeq.dashboard.background import Background
from gradeq.dashboard.commands import output_of
from gradeq.dashboard.run_index import RunIndex


class Search(Background[dict[str, Match]]):
    """One match for each episode that has any. The first time, the value grows as they are found."""

    def __init__(self, index: RunIndex, text: str, *, regex: bool) -> None:
        super().__init__(self._search, lambda: index.episodes.version)
        self._run_name, self._text, self._regex = index.name, text, regex

    @staticmethod
    def of(index: RunIndex, text: str, *, regex: bool) -> "Search":
        return index.background.get(("search", text, regex), lambda: Search(index, text, regex=regex))

    async def _search(self) -> dict[str, Match]:
        if "\0" in self._text:
            raise InputError("The text has a NUL character. Search for \\x00 as a regular expression.")
        hits: dict[str, Match] = {}
        if not self.ended:
            self.value = hits
        flags = ["--json", "--store-only", *["--regex"] * self._regex]
        async for line in output_of("search", *flags, "--", self._run_name, self._text):
            hit = orjson.loads(line)
            # The list shows the id and the question anyway.
            shown = min(hit["matches"], key=lambda each: each["field"] in ("id", "question"))
            hits[hit["id"]] = Match(**shown)
        return hits
