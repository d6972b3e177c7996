"""Collect what is wrong with a file, so that one message can report several things."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from common.errors import InputError
from common.wording import short_names

SHOWN = 10
_LONGEST_NAME = 1000


class Problems:
    def __init__(self) -> None:
        self._shown: list[str] = []
        self._count = 0

    def add(self, problem: str) -> None:
        if problem in self._shown:
            return
        self._count += 1
        if len(self._shown) < SHOWN:
            self._shown.append(problem)

    def clear(self) -> None:
        self._shown, self._count = [], 0

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note an `InputError`, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.add(str(error))

    def check(self) -> None:
        if self._count == 1:
            raise InputError(self._shown[0])
        if self._count:
            more = [f"and {self._count - SHOWN} more"] if self._count > SHOWN else []
            raise InputError("\n  ".join([f"{self._count} problems:", *self._shown, *more]))


def quoted(value: object) -> str:
    """A value from a user's file, short and safe to print."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(names: Iterable[str], most: int = SHOWN) -> str:
    """Long names are shortened so that they stay distinct."""
    every = [name[:_LONGEST_NAME] for name in names]
    short = short_names(every[:most], 60)
    shown = (
        name if name.isprintable() and short[name] == name else repr(short[name]) for name in every[:most]
    )
    return ", ".join(shown) + (f" and {len(every) - most} more" if len(every) > most else "")
