"""What commands print: results on stdout, everything else on stderr, and never an agent's escape codes."""

import re
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Text with its control characters spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(message: str, style: str | None = None) -> None:
    err.print(plain(message), style=style)


def warn(message: str) -> None:
    say(f"Warning: {message}", "yellow")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A header that starts with `>` is set to the right."""
    built = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        built.add_column(
            header.lstrip(">"), justify="right" if header[:1] == ">" else "left", overflow="fold"
        )
    for row in rows:
        built.add_row(*(Text(plain(str(cell))) for cell in row))
    return built


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Piped output is never wrapped, so that each row stays one line."""
    console = out if sys.stdout.isatty() else Console(width=10_000)
    with console.capture() as drawn:
        console.print(table(headers, rows), soft_wrap=False)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "-"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.2g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
