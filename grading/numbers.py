"""The one number parser. Every repeat in its patterns is bounded or possessive, so it takes linear time."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["integer", "decimal", "scientific", "fraction", "ordinal", "word"]
SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}


class Number(NamedTuple):
    start: int
    end: int
    digits: str
    """The plain spelling with its sign: `-1234.50`, `1.2e-5` or `2/3`."""
    face: float
    """The value before any percent sign or scale word."""
    kind: Kind
    unit: str = ""
    """`%` (percentage points too), a key of `SCALES`, or nothing."""

    @property
    def percent(self) -> bool:
        return self.unit == "%"

    @property
    def value(self) -> float:
        return self.face / 100 if self.percent else self.face * SCALES.get(self.unit, 1)

    @property
    def text(self) -> str:
        return f"{self.digits} {self.unit}" if self.unit in SCALES else self.digits + self.unit

    @property
    def decimals(self) -> int:
        """How many places the face value is written to. A fraction is exact."""
        if self.kind == "fraction":
            return 12
        mantissa, _, exponent = self.digits.partition("e")
        return len(mantissa.partition(".")[2]) - int(exponent or 0)


# One character for one, so that spans still index the text as it was given.
_LOOK_ALIKES = str.maketrans(
    "０１２３４５６７８９٠١٢٣٤٥٦٧٨٩．％＋－−‐‑‒–﹣⁄＄\u00a0\u202f",
    "01234567890123456789.%+-------/$\u2009\u2009",
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_GAP = r"(?:[ \u2009~]|\\[,;! ]){0,3}"
_POWER = (
    r"(?:(?:\^|\*\*)\ ?(?:\{\ ?[-+]?\d{1,3}\ ?\}|\([-+]?\d{1,3}\)|[-+]?\d{1,3}(?!\d))|[⁻⁺]?[⁰¹²³⁴-⁹]{1,3})"
)
_TERM = r"-?\d{1,15}(?:(?:,|\{,\})\d{3}){0,4}(?:\.\d{1,15})?"
_UNIT = rf"""
    (?:[*}}$`]{{0,3}}{_GAP}(?:\\(?:text|mathrm)\{{\ ?)?
       (?P<unit>\\{{0,2}}%|(?i:per\ ?cent(?:age[ -]points?)?|pct|pp|thousand|[mb]illion|trillion|bn|mn)\b|p\.p\.)
      |(?P<letter>[kKMB])\b)?"""
_NUMERAL = re.compile(
    rf"""(?=[\d.\\¼-¾⅐-⅞])(?:
    \d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?(?!\d) | \d{{1,4}}/\d\d?/\d{{2,4}}(?![\d.]\d)
    |(?:\\[dt]?frac\{{\ ?(?P<top>{_TERM})\ ?\}}\{{\ ?(?P<bottom>{_TERM})\ ?\}}
      |(?P<whole>\d{{1,6}}\ ?)?(?P<vulgar>[¼-¾⅐-⅞])
      |10(?P<power>{_POWER})
      |(?P<run>(?:\d++|(?<![\w.)\]])(?=\.\d))(?:(?:[.,]|\{{,\}}|(?:\\,|,\\!|[\u2009'’])(?=\d{{3}}(?!\d)))\d++)*+)
       (?:[eE](?P<exponent>[-+]?\d{{1,3}})(?!\w)
         |{_GAP}(?:[x×*·⋅]|\\times|\\cdot){_GAP}10(?P<times>{_POWER})
         |\ ?/\ ?(?P<over>\d{{1,15}}(?:,\d{{3}}){{0,4}}+)(?![.,/]?\d|\^)
         |(?P<ordinal>st|nd|rd|th)\b)?
     ){_UNIT})""",
    re.VERBOSE | re.ASCII,
)
# These two read backwards from a numeral, in reversed text.
_NAME = re.compile(
    r"(?!xorppa\\|semit\\|todc\\|mis\\|mp\\|qe[lg]?\\|DSU|RUE|PBG|\.?sR\b)[A-Za-zΑ-ω]|_[A-Za-z0-9Α-ω}]|\{?-?\{?\^|\{_"
)
_MINUS = re.compile(
    r"(?:\*\*|\{[a-z]{4,6}\\)?(?:[ ]?[$€£¥₹]\\?|[ ]?DSU)?"
    r"(?:-(?![A-Za-z0-9)\]%-])|-(?=xorppa\\)|[ ]-(?=[ ]?[=≈{])|[ ](?:sunim|evitage[nN])\b(?![ ](?:[\d%)]|ro\b)))"
)

_PLAIN = re.compile(r"\d*\.?\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:,\d{3})++|(?:,\d\d)++,\d{3})(?:\.\d+)?")
_CONTINENTAL = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3})++,\d+|(?:\.\d{3}){2,}+)")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_SPACING = re.compile(r"\\,|\\!|[\u2009'’{}]")
_UNITS = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_SPELLED = re.compile(
    rf"""\b(?=[zotfsen][enwhoiel][reouvxgnfl])
    (?:(?P<tens>{"|".join(_TENS.split())})[- ](?=(?:{"|".join(_SMALL.split()[1:10])})\b))?
    (?P<word>{"|".join(_WORDS)})\b(?:[- ](?P<part>{"|".join(_PARTS)})s?\b|[ ](?P<hundred>hundred)\b)?{_UNIT}""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


def find_numbers(text: str) -> list[Number]:
    """Every number in order. Digits in names (`x1`, `R^2`), dates and versions are not numbers."""
    if not text.isascii():
        text = text.translate(_LOOK_ALIKES)
    numbers = [number for match in _NUMERAL.finditer(text) for number in _numerals(match)]
    if spelled := [_spelled(match) for match in _SPELLED.finditer(text)]:
        return sorted(numbers + spelled)
    return numbers


def parse_number(text: str) -> Number | None:
    """The number in a text that holds just one, such as `**$1,200** a year`."""
    numbers = find_numbers(text)
    numbers = [number for number in numbers if number.kind != "word"] or numbers
    return numbers[0] if len(numbers) == 1 else None


def _numerals(match: re.Match[str]) -> Iterator[Number]:
    if match.lastindex is None or _NAME.match(_before(match)):
        return
    if spelling := _spelling(match):
        digits, kind = spelling
        top, _, bottom = digits.partition("/")
        divisor = float(bottom or 1)
        if divisor and math.isfinite(face := float(top) / divisor):
            yield _signed(match, digits, face, kind)
        return
    yield from _listed(match)


def _before(match: re.Match[str]) -> str:
    start = match.start()
    return match.string[max(0, start - 20) : start][::-1]


def _signed(match: re.Match[str], digits: str, face: float, kind: Kind) -> Number:
    start = match.start()
    if minus := _MINUS.match(_before(match)):
        start, face = start - minus.end(), -face
        digits = digits[1:] if digits[0] == "-" else f"-{digits}"
    unit = (match["unit"] or match["letter"] or "").lower()
    if unit and unit not in SCALES:
        unit = _UNITS.get(unit, "%")
    return Number(start, match.end(), digits, face, kind, unit)


def _spelling(match: re.Match[str]) -> tuple[str, Kind] | None:
    if match["run"] is None:
        return _typeset(match)
    if (digits := _digits(match)) is None:
        return None
    if exponent := match["exponent"] or match["times"]:
        return f"{digits}e{_exponent(exponent)}", "scientific"
    if match["over"]:
        return f"{digits}/{match['over'].replace(',', '')}", "fraction"
    return digits, "ordinal" if match["ordinal"] else "decimal" if "." in digits else "integer"


def _typeset(match: re.Match[str]) -> tuple[str, Kind]:
    if match["power"]:
        return f"1e{_exponent(match['power'])}", "scientific"
    if match["vulgar"]:
        top, bottom = map(int, unicodedata.normalize("NFKC", match["vulgar"]).split("⁄"))
        return f"{int(match['whole'] or 0) * bottom + top}/{bottom}", "fraction"
    sign = "-" if (match["top"][0] == "-") != (match["bottom"][0] == "-") else ""
    return sign + re.sub(r"[-{,}]", "", f"{match['top']}/{match['bottom']}"), "fraction"


def _exponent(written: str) -> int:
    return int(written.translate(_SUPERSCRIPTS).strip("^*{}() "))


def _digits(match: re.Match[str]) -> str | None:
    """A run of digits and separators as one plain number, if that is what it is."""
    run = match["run"]
    if _PLAIN.fullmatch(run):
        return f"0{run}" if run[0] == "." else run
    run = _SPACING.sub("", run)
    if _PLAIN.fullmatch(run) or _GROUPED.fullmatch(run):
        return run.replace(",", "")
    pair = _before(match).lstrip("-")[:1] in ("(", "[", "{") and match.string.startswith(
        (")", "]"), match.end()
    )
    if _CONTINENTAL.fullmatch(run) or (_DECIMAL_COMMA.fullmatch(run) and not pair):
        return run.replace(".", "").replace(",", ".")
    return None


def _listed(match: re.Match[str]) -> Iterator[Number]:
    """The items of `1,2.5,3`."""
    start = match.start()
    for item in match["run"].split(","):
        if _PLAIN.fullmatch(item) and math.isfinite(face := float(item)):
            number = Number(start, start + len(item), item, face, "decimal" if "." in item else "integer")
            if start == match.start():
                number = _signed(match, item, face, number.kind)._replace(end=number.end, unit="")
            yield number
        start += len(item) + 1


def _spelled(match: re.Match[str]) -> Number:
    count = _WORDS[match["word"].lower()] + _WORDS[(match["tens"] or "zero").lower()]
    if match["part"]:
        parts = _PARTS[match["part"].lower()]
        return _signed(match, f"{count}/{parts}", count / parts, "word")
    count *= 100 if match["hundred"] else 1
    return _signed(match, str(count), float(count), "word")
