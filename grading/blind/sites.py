"""Each number of a reply with the words around it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from grading.blind.layout import Layout
from grading.matching import rounds_to
from grading.numbers import Number

WINDOW = 120

_SPELLINGS = {"\\approx": " ≈ ", "\\times": " × ", "\\cdot": " × ", "\\div": " / ", "}{": " / ", "\\pm": " ± "}
_SPELLINGS |= {" * ": " × ", "\\*": " × ", "\\chi": "chi", "\\alpha": "alpha", "\\sqrt": "√", "−": "-", "–": "-"}
_MARKUP = re.compile(r"\\[a-z]+|\\[^$%]|\}\{| \* |[*${}`€£¥₹&\\−–]|np\.(?:float|int)\d+\(|\b(?:usd|eur)\b")
_APPROXIMATELY = re.compile(
    r"(?: ?(?:\b(?:about|approximately|approx\.|roughly|around|exactly|nearly|just|only|an estimated)|~))+$"
)
_OPERATOR_AFTER = re.compile(r"\)* ?(?:[×÷·^]|[+/](?![-/a-z])|[-x](?: ?\(+)?$|! [=/×])")
_OPERATOR_BEFORE = re.compile(r"(?:[×÷·/^√]|[\w)] \+|^\+|^[-x]|\) -)[ (]*$")


class Site(NamedTuple):
    number: Number
    before: str
    """Plain lower-case text back to the previous number or the start of the sentence, less any "about"."""
    after: str
    """The same, up to the next number or the end of the sentence."""
    sentence: tuple[int, int]
    opens: bool
    """No number precedes it in its sentence."""
    closes: bool

    @property
    def operand(self) -> bool:
        """Whether it is a term of a sum that is still being worked."""
        if self.after in ("=", "≈") and self.number.kind == "fraction":
            return True
        bullet = self.opens and self.before in ("-", "+")
        return bool(_OPERATOR_AFTER.match(self.after) or (not bullet and _OPERATOR_BEFORE.search(self.before[-8:])))


def find_sites(layout: Layout, numbers: Sequence[Number]) -> list[Site]:
    sites, text = [], layout.lowered
    for index, number in enumerate(numbers):
        start, end = layout.sentence(number.start)
        previous = numbers[index - 1].end if index else -1
        following = numbers[index + 1].start if index + 1 < len(numbers) else end + 1
        before = _lead(text[max(start, previous, number.start - WINDOW) : number.start])
        after = plain(text[number.end : min(end, following, number.end + WINDOW)])
        sites.append(Site(number, before, after, (start, end), previous <= start, following >= end))
    return sites


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """A stretch of text without its Markdown, LaTeX and currency signs."""
    return " ".join(_MARKUP.sub(lambda match: _SPELLINGS.get(match[0], ""), text).split())


def restates(a: Number, b: Number) -> bool:
    """Whether two numbers are one value: `0.0626` and `0.06`, or `0.85` and `85%`."""
    return a.face == b.face or _shortens(a, b) or _shortens(b, a)


def _shortens(fine: Number, coarse: Number) -> bool:
    # Nearly anything rounds to 0 or 1, so a whole number must also be near.
    slack = 0.05 if coarse.decimals <= 0 else 0.35
    near = min(abs(fine.value / coarse.value - 1), abs(fine.face / coarse.face - 1)) if coarse.value else 1
    return near <= slack and rounds_to(fine, coarse)


@lru_cache(maxsize=4096)
def _lead(text: str) -> str:
    lead = plain(text)
    return lead[:-40] + _APPROXIMATELY.sub("", lead[-40:])
