"""The options of a multiple-choice task, in the forms that files give them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from string import ascii_uppercase

from common.errors import InputError
from producer.tables.cells import as_text, structured
from producer.tables.rows import Row
from producer.tables.table import Table

_OPTION_COLUMN = re.compile(r"(?i:(?:option|choice)[ _]?|(?-i:(?=[A-J])))([A-Ja-j])")
_LETTER = r"\(?{}[.):]\s"


def choices_of(row: Row) -> tuple[str, ...]:
    cell = _cell(row)
    if isinstance(cell, dict) and isinstance(texts := cell.get("text"), list):
        return tuple(
            f"{letter}. {as_text(text)}" for letter, text in zip(_labels(row, cell), texts, strict=True)
        )
    if isinstance(cell, dict):
        return tuple(f"{letter}. {as_text(option)}" for letter, option in cell.items())
    return (isinstance(cell, str) and _split_at_letters(as_text(cell))) or row.items("choices")


def option_columns(row: Row) -> dict[str, str]:
    """The headings such as `A` and `option_b`, by letter."""
    if "choices" in row.cells or not (headings := _lettered(tuple(row.others))):
        return {}
    filled = {letter: name for letter, name in headings if as_text(row.others[name])}
    return filled if list(filled)[:2] == ["A", "B"] else {}


def with_positions_read(table: Table) -> Iterator[Row]:
    """The rows, where a truth that is an option's position has become that option."""
    start: int | None = None
    checked = False
    for row in map(_with_label_read, table):
        if (found := _position(row)) and not checked:
            start, checked = _first_position(table), True
        if found and start is not None:
            note = f"The truths in {table.path} are read as the options' positions, counted from {start}."
            row = replace(
                row.having(**{found[0]: found[2][found[1] - start]}), warnings=(*row.warnings, note)
            )
        yield row


@lru_cache(maxsize=256)
def _lettered(headings: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(found[1].upper(), name) for name in headings if (found := _OPTION_COLUMN.fullmatch(name))]


def _cell(row: Row) -> object:
    """Options in columns become an object by letter, and a list of objects becomes an object of lists."""
    if "choices" not in row.cells:
        return {letter: row.others[heading] for letter, heading in option_columns(row).items()}
    cell = structured(row.cells["choices"])
    if isinstance(cell, list) and cell and all(isinstance(each, dict) and "text" in each for each in cell):
        return {key: [each.get(key) for each in cell] for key in ("label", "text")}
    return cell


def _with_label_read(row: Row) -> Row:
    """Options whose labels are digits get letters instead, and so must the truth."""
    cell, column = "choices" in row.cells and _cell(row), row.truth_column
    labels = cell.get("label") if isinstance(cell, dict) else None
    if isinstance(labels, list) and (truth := as_text(row.cells.get(column))).isdigit():
        letters = dict(zip(map(as_text, labels), ascii_uppercase, strict=False))
        return row.having(**{column: letters.get(truth, truth)})
    return row


def _labels(row: Row, cell: dict[str, object]) -> list[str]:
    texts, labels = cell["text"], cell.get("label")
    assert isinstance(texts, list)
    given = list(map(as_text, labels)) if isinstance(labels, list) else []
    if len(texts) > len(ascii_uppercase) or (any(given) and len(given) != len(texts)):
        raise row.error("`choices` should have one `label` for each `text`, and at most 26.")
    return given if given and all(map(str.isalpha, given)) else list(ascii_uppercase[: len(texts)])


def _split_at_letters(text: str) -> tuple[str, ...]:
    """Lettered options are parted before each letter, whatever marks they hold themselves."""
    if not re.match(_LETTER.format("A"), text):
        return ()
    for mark in ("\n", "|", ";", ","):
        options, rest = [], text
        for letter in ascii_uppercase[1:]:
            if not (found := re.search(rf"{re.escape(mark)}\s*(?={_LETTER.format(letter)})", rest)):
                break
            options.append(rest[: found.start()].strip())
            rest = rest[found.end() :]
        if options:
            # A gap in the letters, or a mark at the end, is left to the plain split.
            last = re.search(rf"{re.escape(mark)}\s*(?:{_LETTER.format('[A-Z]')}|$)", rest)
            return () if last and (last[0].strip() != "|" or rest.count("|") == 1) else (*options, rest)
    return ()


def _position(row: Row) -> tuple[str, int, tuple[str, ...]] | None:
    """The truth's column, the truth and the options, if the truth is a small whole number beside options."""
    column = row.truth_column
    if ("choices" in row.cells or option_columns(row)) and (
        whole := re.fullmatch(r"(\d\d?)(?:\.0)?", as_text(row.cells.get(column)))
    ):
        with suppress(InputError):
            if row.word("type")[:3] not in ("num", "tex") and len(choices := choices_of(row)) > 1:
                return column, int(whole[1]), choices
    return None


def _first_position(table: Table) -> int | None:
    """What the file counts from. None unless some truth cannot be the text of one of its options."""
    found = [each for row in map(_with_label_read, table) if (each := _position(row))]
    if all(re.search(r"\d", "".join(choices)) for _, _, choices in found):
        return None
    starts = [start for start in (0, 1) if all(0 <= at - start < len(choices) for _, at, choices in found)]
    if len(starts) != 1:
        raise InputError(
            f"{table.path}: the truths look like the options' positions, but do not show whether they count "
            "from 0 or from 1. Write each as the option's letter or text."
        )
    return starts[0]
