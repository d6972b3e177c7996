"""The one number parser. Every repeat in its patterns is bounded or possessive, so it takes linear time.

- Signs: `-3`, `−3`, `-$3` and `is minus 3`. The dash in `1989-2000` is no sign. `$(42)`, `(42)%` and
  `(42) million` are negative, but `(42)` is 42.
- Separators: `1,234.5`, `12,34,567`, `1{,}234`, `1'234`, `1.234,5` and `3,14`. `1,234` is 1234, and `(1,2)`
  is two numbers.
- Units: `20%`, `20 per cent`, `6.8 percentage points`, `1.5 million` and `12k`.
- Scientific notation and fractions: `1.2e-5`, `1.2×10⁻⁵`, `1.2*10**-5`, `2/3`, `¾`, `2 1/2`, and their LaTeX.
- Words, up to the hundreds: `seven`, `twenty-one` and `two thirds`.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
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

    def negated(self) -> "Number":
        digits = self.digits[1:] if self.digits[0] == "-" else f"-{self.digits}"
        return self._replace(digits=digits, face=-self.face)


# One character for one, so that spans still index the text as it was given.
_LOOK_ALIKES = dict(
    zip(
        "０１２３４５６７８９٠١٢٣٤٥٦٧٨٩．％＋－−‐‑‒–﹣⁄＄\u00a0\u202f",
        "01234567890123456789.%+-------/$\u2009\u2009",
        strict=True,
    )
)
_LOOK_ALIKE = re.compile(f"[{''.join(_LOOK_ALIKES)}]")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_GAP = r"(?:[ \u2009~]|\\[,;! ]){0,3}"
_POWER = r"""(?:(?:\^\ ?|\*\*)(?:\{\ ?[-+]?\d{1,3}\ ?\}|\([-+]?\d{1,3}\)|[-+]?\d{1,3}(?!\.?\d))
    |[⁻⁺]?[⁰¹²³⁴-⁹]{1,3})"""
_TERM = r"-?\d{1,15}(?:(?:,|\{,\})\d{3}){0,4}(?:\.\d{1,15})?"
_UNIT = rf"""
    (?:[*}}$`]{{0,3}}{_GAP}(?:\\(?:text|mathrm)\{{\ ?)?
       (?P<unit>\\{{0,2}}%|p\.p\.
         |(?i:per\ ?cent(?:age[ -]points?)?|pct|pp|thousand|[mb]illion|trillion|bn|mn)\b)
      |(?P<letter>[kKMB])\b)?"""
_NUMERAL = re.compile(
    rf"""(?=[\d.\\¼-¾⅐-⅞])(?!\.\D|\\[^dtf])(?:
    \d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?(?!\d) | \d{{1,4}}/\d\d?/\d{{2,4}}(?![\d.]\d)
    |(?:(?P<whole>\d{{1,6}}+\ ?)?
       (?P<typeset>[¼-¾⅐-⅞]|\\[dt]?frac(?:\d\d|\{{\ ?{_TERM}\ ?\}}\{{\ ?{_TERM}\ ?\}})
         |(?<=\d\ )(?:1/[2348]|2/3|3/4)(?![\d/]|[.,]\d))
      |10(?P<power>{_POWER})
      |(?P<run>(?:\d++|(?<![\w.)\]])(?=\.\d))
         (?:(?:[.,]|\{{,\}}|(?:\\,|,\\!|[\u2009'’])(?=\d{{3}}(?!\d)))\d++)*+)
       (?:[eE](?P<exponent>[-+]?\d{{1,3}})(?!\w)
         |{_GAP}(?:[x×*·⋅]|\\times|\\cdot){_GAP}10(?P<times>{_POWER})
         |\ ?/\ ?(?P<over>\d{{1,15}}(?:,\d{{3}}){{0,4}}+)(?![.,/]?\d|\^)
         |(?P<ordinal>st|nd|rd|th)\b)?
     ){_UNIT})""",
    re.VERBOSE | re.ASCII,
)
# These two read backwards from a numeral, in reversed text.
_NAME = re.compile(
    r"(?![a-z]{2,6}\\|DSU|RUE|PBG|sR\b)[A-Za-zΑ-ω]"  # a letter, unless it ends `\approx` or `USD`
    r"|_[A-Za-z0-9Α-ω}]|-?\{?\^|\{_"  # a subscript or an exponent
    r"|-[A-Z]{2,8}\b(?<!DSU)"  # COVID-19
)
_MINUS = re.compile(
    r"(?:\*\*|\{[a-z]{4,6}\\)?(?:[ ]?[$€£¥₹]\\?|[ ]?DSU)?"  # bold or a currency may come between
    r"(?:-(?![A-Za-z0-9)\]%-]|\*\*[\d%])|-(?=xorppa\\)"  # after a word or a number it is a hyphen
    r"|[ ]-(?=[ ]?[=≈{])"  # `= - 5`
    r"|[ ](?:suni[mM]|evitage[nN])\b"  # `is minus 5`, but not `10 minus 5`
    r"(?=\s*$|[ ]?[*:=]|[ ](?:si|saw|fo|yb|tuoba|yletamixorppa)\b))"
)
# Accounts bracket a loss. Only a currency sign or a unit outside the brackets tells that from an aside.
_LOSS = re.compile(
    rf"(?<![\w)])(?:[$€£]\([\d,.]++\)(?![$^]|\ ?[-+×*/=(\\])|\([$€£]?[\d,.]++\)(?=%|\ [mb]illion)){_UNIT}",
    re.VERBOSE | re.ASCII,
)

_PLAIN = re.compile(r"\d*\.?\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:,\d{3})++|(?:,\d\d(?=,))++,\d{3})(?:\.\d+)?")
_CONTINENTAL = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3})++,\d+|(?:\.\d{3}){2,}+)")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_SPACING = re.compile(r"\\,|\\!|[\u2009'’{}]")
_UNITS = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_DIGIT_WORDS = "|".join(_SMALL.split()[1:10])
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_SPELLED = re.compile(
    rf"""\b(?=[zotfsen][enwhoiel][reouvxgnfl])
    (?:(?P<hundreds>{_DIGIT_WORDS})[ ]hundred[ ](?:and[ ])?(?=(?:{"|".join(_WORDS)})\b))?
    (?:(?P<tens>{"|".join(_TENS.split())})[- ](?=(?:{_DIGIT_WORDS})\b))?
    (?P<word>{"|".join(_WORDS)})\b
    (?:[- ](?P<part>{"|".join(_PARTS)})s?\b|[ ](?P<hundred>hundred)\b)?{_UNIT}""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


def find_numbers(text: str) -> list[Number]:
    """Every number in order. Digits in names (`x1`, `R^2`), dates and versions are not numbers."""
    return scan(normalise(text), 0, len(text))


def normalise(text: str) -> str:
    """A text with plain digits and signs in place of their look-alikes."""
    return text if text.isascii() else _LOOK_ALIKE.sub(lambda match: _LOOK_ALIKES[match[0]], text)


def scan(normalised: str, start: int, end: int) -> list[Number]:
    numbers = [number for match in _NUMERAL.finditer(normalised, start, end) for number in _numerals(match)]
    if spelled := [_spelled(match) for match in _SPELLED.finditer(normalised, start, end)]:
        return sorted(numbers + spelled)
    return numbers


def parse_number(text: str) -> Number | None:
    """The number in a text that holds just one, such as `**$1,200** a year`."""
    numbers = find_numbers(text)
    numbers = [number for number in numbers if number.kind != "word"] or numbers
    return numbers[0] if len(numbers) == 1 else None


def _numerals(match: re.Match[str]) -> Iterable[Number]:
    before = _before(match)
    if match.lastindex is None or (before[:1] != " " and _NAME.match(before)):
        return ()
    if match.lastgroup == "run" and match[0].isdecimal() and len(match[0]) < 300:
        return (_signed(match, before, match[0], float(match[0]), "integer"),)
    if (spelling := _spelling(match)) is None:
        return _listed(match)
    digits, kind = spelling
    top, _, bottom = digits.partition("/")
    divisor = float(bottom or 1)
    if divisor and math.isfinite((face := float(top) / divisor) * 1e15):
        return (_signed(match, before, digits, face, kind),)
    return ()


def _before(match: re.Match[str]) -> str:
    """What precedes a numeral, reversed."""
    start = match.start()
    return match.string[start - 1 : start - 21 : -1] if start > 20 else match.string[:start][::-1]


def _signed(match: re.Match[str], before: str, digits: str, face: float, kind: Kind) -> Number:
    start, end = match.span()
    minus, loss = _MINUS.match(before), _loss(match) if "(" in before[:2] else None
    if minus:
        start -= minus.end()
    elif loss:
        match, (start, end) = loss, loss.span()
    unit = match["unit"] or match["letter"] or ""
    if unit and (unit := unit.lower()) not in SCALES:
        unit = _UNITS.get(unit, "%")
    number = Number(start, end, digits, face, kind, unit)
    return number.negated() if minus or loss else number


def _loss(match: re.Match[str]) -> re.Match[str] | None:
    start = match.start()
    return _LOSS.match(match.string, start - 2) or _LOSS.match(match.string, start - 1)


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
    written = unicodedata.normalize("NFKC", match["typeset"]).replace("{,}", "").replace(",", "")
    terms = re.findall(r"[\d.]+", written)
    top, bottom = terms if len(terms) == 2 else terms[0]
    if match["whole"]:
        top = f"{Decimal(match['whole']) * Decimal(bottom) + Decimal(top):f}"
    return f"{'-' * (written.count('-') % 2)}{top}/{bottom}", "fraction"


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
    opened = _before(match).lstrip("-")[:1] in ("(", "[", "{")
    pair = opened and match.string.startswith((")", "]"), match.end())
    if _CONTINENTAL.fullmatch(run) or (_DECIMAL_COMMA.fullmatch(run) and not pair):
        return run.replace(".", "").replace(",", ".")
    return None


def _listed(match: re.Match[str]) -> Iterator[Number]:
    """The items of `1,2.5,3`."""
    start = match.start()
    for item in match["run"].split(","):
        if _PLAIN.fullmatch(item) and math.isfinite((face := float(item)) * 1e15):
            number = Number(start, start + len(item), item, face, "decimal" if "." in item else "integer")
            if start == match.start():
                signed = _signed(match, _before(match), item, face, number.kind)
                number = signed._replace(end=number.end, unit="")
            yield number
        start += len(item) + 1


def _spelled(match: re.Match[str]) -> Number:
    count = _WORDS[match["word"].lower()] + _WORDS[(match["tens"] or "zero").lower()]
    if match["part"]:
        parts = _PARTS[match["part"].lower()]
        return _signed(match, _before(match), f"{count}/{parts}", count / parts, "word")
    count = count * (100 if match["hundred"] else 1) + 100 * _WORDS[(match["hundreds"] or "zero").lower()]
    return _signed(match, _before(match), str(count), float(count), "word")
