"""Failures that are shown to the user as one message, without a traceback."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class GradeqError(Exception):
    """The work could not be completed. The message says what happened, where, and what to do."""

    exit_status = 1


class InputError(GradeqError):
    """A file, flag or setting is wrong."""

    exit_status = 2


_REWORDED = {
    "extra_forbidden": "no such setting",
    "string_pattern_mismatch": "it is empty, too long, or has characters that are not allowed",
}


def findings(error: ValidationError) -> Iterator[tuple[str, str]]:
    """Each field that pydantic found fault with, and the fault in words that quote no pattern."""
    for problem in error.errors():
        message = _REWORDED.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        yield ".".join(map(str, problem["loc"])).removesuffix(".[key]"), message.partition(", unable to ")[0]


def explain(error: ValidationError) -> str:
    """The findings on one line."""
    return "; ".join(f"{field}: {message}" if field else message for field, message in findings(error))


class StoreUnavailable(GradeqError):
    """Redis did not answer, or could not write, for longer than this process waits."""


@contextmanager
def os_errors(problem: str, advice: str = "", kind: type[GradeqError] = InputError) -> Iterator[None]:
    """Turn an OSError into one message, with the system's reason between the problem and the advice."""
    try:
        yield
    except OSError as error:
        raise kind(f"{problem}: {error.strerror}. {advice}".rstrip()) from None
