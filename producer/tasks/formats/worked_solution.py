"""GSM8K and MATH give the truth at the end of its working: after `####` or `Answer:`, or in `\\boxed{}`."""

import re

from producer.tables.rows import Row
from producer.tasks.formats.base import Format, Source

_MARKED = re.compile(
    r"(?<=\s)#### *(\S[^\n]{0,200})\Z|(?<=\n)(?:A|(?:[Ff]inal a|A)nswer): *([-$]?\d[^\n]{0,30})\Z"
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})++)\}")


class WorkedSolution(Format):
    def standardise(self, row: Row, source: Source) -> Row:
        working = row.cells.get(column := row.truth_column)
        if not isinstance(working, str) or row.word("type") in ("text", "string") or row.is_filled("rubric"):
            return row
        if marked := _MARKED.search(working.strip()):
            return row.having(**{column: marked[1] or marked[2]})
        boxes = list(_BOXED.finditer(working))
        if boxes and re.search(r"\w", working[: boxes[-1].start()]):
            return row.having(**{column: boxes[-1][1]})
        return row
