"""How counts, money and long texts are written, wherever they are shown."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

_NUMBER = re.compile(r"[-−+]?\.?\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?%?")
_WORD = re.compile(r"[\W_]*[^\W_]+(?:\.\d[^\W_]*|-[a-z]{1,3}\b)*|[\W_]+")
"""A part of a name, with the punctuation before it. `3.1` is one word, and so is `nudge-a`."""


def dollars(amount: float | None) -> str:
    """In cents, or to two significant digits where that is finer, so that no real cost looks like none."""
    if amount is None:
        return "-"
    rounded = Decimal(f"{amount:.2g}")
    return f"${rounded:f}" if 0 < float(rounded) < 0.1 else f"${amount:,.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, length: int, *, whole_numbers: bool = True) -> str:
    """On one line. The cut falls before a number, since 0.0 of 0.081 would mislead a reader."""
    text = " ".join(text[: 4 * length].split())
    if len(text) <= length:
        return text
    end, numbers = length - 1, _NUMBER.finditer(text) if whole_numbers else ()
    return text[: next((it.start() for it in numbers if 0 < it.start() < end < it.end()), end)] + "…"


def short_names(names: Iterable[str], length: int) -> dict[str, str]:
    """Each name in `length` characters, or in more where fewer would make two of them look the same.

    The words that most of the names share go first, from the end, so what tells them apart stays.
    """
    words = {name: _WORD.findall(name) for name in names}
    shared = Counter(word for each in words.values() for word in set(each))
    short, alike = {}, list(words)
    while alike:
        short.update({name: _without_shared(words[name], shared, length) for name in alike})
        uses = Counter(short.values())
        alike = [name for name, text in short.items() if uses[text] > 1 and text != name]
        length += length // 4 + 1
    return short


def _without_shared(words: list[str], shared: Counter[str], length: int) -> str:
    text, rarest = "".join(words), sorted(range(len(words)), key=lambda place: shared[words[place]])
    for count in range(min(len(words) - 1, length), 0, -1):
        if len(text) <= length:
            break
        kept = set(rarest[:count])
        parts = (
            words[at] if at in kept else "…"
            for at in sorted({0, *kept, *(at + 1 for at in kept)} - {len(words)})
        )
        text = re.sub(r"…[\W_]*", "…", "".join(parts))
    half = length // 2
    return text if len(text) <= length else f"{text[:half]}…{text[len(text) - (length - half - 1) :]}"


def unstated_choices(question: str, choices: Sequence[str]) -> Sequence[str]:
    """The options to list beneath a question: none if it names them all, as "A. … B. …" names `a` and `b`."""
    patterns = (rf"(?<!\w){re.escape(choice.strip('()').rstrip('.'))}(?!\w)" for choice in choices)
    return () if all(re.search(each, question, re.IGNORECASE) for each in patterns) else choices
