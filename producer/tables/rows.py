"""A row of a user's table, and the ways to read its cells."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from common.errors import InputError
from producer.problems import quoted
from producer.tables import decimals
from producer.tables.cells import as_text, split_items, structured

_YES = {
    *("true", "t", "yes", "y", "1", "1.0", "1,0", "correct", "right", "pass"),
    *("wahr", "vrai", "verdadero", "ja"),
}
_NO = {
    *("false", "f", "no", "n", "0", "0.0", "0,0", "incorrect", "wrong", "fail"),
    *("falsch", "faux", "falso", "nein"),
}
_NOTHING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "\\n"}
_MONTH = "janv?|feb|f[eé]vr?|m[aä]rs?|mrz|a[bpv]r|ma[iy]|jun|jul|aug|sept?|o[ck]t|nov|d[eéi][cz]"
_DAY_AND_MONTH = re.compile(rf"\d\d?[-. /]+({_MONTH})\.?", re.IGNORECASE)
_DATES = (datetime.date, datetime.time, datetime.timedelta)


@dataclass(frozen=True, slots=True)
class Row:
    """Each reader takes a column's own name, and raises an `InputError` that names the row."""

    where: str
    """Such as `tasks.csv, line 7`."""
    cells: Mapping[str, Any]
    """The caller's columns that the file has, by their own names."""
    others: Mapping[str, Any]
    """The remaining columns, by the file's names."""
    semicolons: bool = False
    """The file is delimited as spreadsheets do it where the comma is the decimal mark."""
    styles: Callable[[str], set[decimals.Style]] = lambda _: set()
    """The decimal marks that a whole column proves."""
    warnings: tuple[str, ...] = ()
    """What the user should be told about the file that the row came from."""
    headings: tuple[tuple[str, str], ...] = ()
    """Each column, with the file's name for it."""

    def having(self, **cells: object) -> "Row":
        return replace(self, cells={**self.cells, **cells})

    def reading(self, column: str, heading: str, value: object) -> "Row":
        """With a cell that a format takes from a heading of its own."""
        kept = (each for each in self.headings if each[0] != column)
        return replace(self, cells={**self.cells, column: value}, headings=(*kept, (column, heading)))

    def without(self, column: str) -> "Row":
        cells = {name: value for name, value in self.cells.items() if name != column}
        return replace(self, cells=cells, headings=tuple(each for each in self.headings if each[0] != column))

    def heading(self, column: str) -> str:
        return dict(self.headings).get(column, column)

    @property
    def truth_column(self) -> str:
        """In a file of responses, `answer` could be the agent's."""
        return "truth" if "truth" in self.cells else "answer"

    def is_filled(self, column: str) -> bool:
        value = self.cells.get(column)
        return any(map(as_text, value if isinstance(value, list) else [value]))

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def text(self, column: str) -> str:
        """The cell without outer white space. Empty if it is blank or the column is absent."""
        if (value := self.cells.get(column)) is None:
            return ""
        if isinstance(value, list | dict):
            inner = next(iter(value), None) if isinstance(value, dict) else 0
            advice = (
                f"--column can name a field inside it, such as {quoted(f'{self.heading(column)}.{inner}')}."
            )
            raise self.error(f"`{column}` should be text or a number, not {quoted(value)}. {advice}")
        return as_text(value)

    def optional(self, column: str) -> str:
        """As `text`, but `NA`, `null`, `-` and the like count as blank."""
        text = self.text(column)
        return "" if len(text) < 5 and text.casefold() in _NOTHING else text

    def word(self, column: str) -> str:
        """As `optional`, in lower case and ordinary letters, for comparing with a fixed vocabulary."""
        return unicodedata.normalize("NFKC", self.optional(column)).casefold()

    def key(self, column: str) -> str:
        """An id. A whole number that was saved as a float (`7.0`) is `7` again."""
        self._refuse_date(column)
        text = self.text(column)
        return whole[1] if (whole := re.fullmatch(r"(\d+)[.,]0", text)) else text

    def number(self, column: str) -> str:
        """The cell with a decimal point and no grouping, its unit kept. Other text is unchanged."""
        text = self.text(column)
        self._refuse_date(column, spelled=bool(_DAY_AND_MONTH.fullmatch(text)))
        if not isinstance(self.cells.get(column), str):
            return text
        if not decimals.is_ambiguous(text):
            return decimals.respell(text)
        if style := decimals.settle(text, self.styles(column), semicolons=self.semicolons):
            return decimals.respell(text, style)
        whole, fraction = re.sub("[.,]", "", text), text.replace(",", ".") + "0"
        raise self.error(
            f"`{column}` is {quoted(text)}, and the file does not show whether that mark groups thousands "
            f"or starts decimals. Write {whole} or {fraction}."
        )

    def integer(self, column: str) -> int | None:
        if not self.optional(column):
            return None
        if not (whole := re.fullmatch(r"\+?(\d{1,9})(?:[.,]0{1,2})?", self.text(column))):
            raise self.error(f"`{column}` should be a whole number, not {quoted(self.text(column))}.")
        return int(whole[1])

    def flag(self, column: str) -> bool | None:
        """True, false, or None for a blank."""
        if not (word := self.word(column)):
            return None
        if word not in _YES | _NO:
            raise self.error(f"`{column}` should be true or false, not {quoted(word)}.")
        return word in _YES

    def items(self, column: str) -> tuple[str, ...]:
        """A list: a real one, one written out, or items between line breaks, `|`, `;` or else commas."""
        if (value := structured(self.cells.get(column))) is None:
            return ()
        if not isinstance(value, list):
            value = split_items(self.optional(column))
        if any(isinstance(item, list | dict) for item in value):
            raise self.error(f"`{column}` should be a list of plain values, not {quoted(value)}.")
        return tuple(filter(None, map(as_text, value)))

    def _refuse_date(self, column: str, *, spelled: bool = False) -> None:
        if spelled or isinstance(self.cells.get(column), _DATES):
            raise self.error(
                f"`{column}` holds the date or time {self.text(column)}. A spreadsheet does that to entries "
                "such as 1/2 and 3.5: format the column as text and type the value again."
            )
