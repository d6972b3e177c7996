"""When two words, dates or lists say the same thing."""

import calendar
import re
import unicodedata
from functools import lru_cache

from grading.text.choices import alternatives, fold
from grading.text.dates import DATE, may_be_same_date, read_date

_NAMES = [*calendar.month_name[1:], *calendar.day_name]
_SYNONYMS = (
    {name[:3].lower(): name.lower() for name in _NAMES}
    | {f"{day.lower()}s": day.lower() for day in _NAMES[12:]}
    | {"sept": "september"}
)
_SYNONYMS |= {"true": "yes", "y": "yes", "false": "no", "n": "no", "n a": "not applicable"}
_SUBJECT = re.compile(
    r"\b[Ww]h(?:ich|at)(?: of the| is the| \w+ of)? ((?:(?!of |is |was |ha[sd] )[a-z]+\b ?){1,2})"
)
_PART_OF_NAME = re.compile(r"(?<=\w )(?:City|Town)\b")
_COMMA = r",(?!\d{3}\b(?!,\d{1,2}\b))"
_JOINS = r"\s(?:and|[&/+|]|as well as|then|followed by|->|→)\s"
_BULLET = re.compile(r"^(?:and|both|then|the|[-*•]|\(?\d{1,3}[.)]|\d(?:st|nd|rd|th)[:.]?) +")


def same_words(answer: str, truth: str, question: str) -> bool:
    if not re.search("[(:]", truth):
        answer = re.sub(r"(?<=\S)(?: \((?!or\b|not\b)[^()]*\)\W*|: \W?\d[^,;\n]*)$", "", answer)
    if read_date(answer) and read_date(truth):
        certain = len(read_date(answer)) == len(read_date(truth)) == 1
        return fold(answer) == fold(truth) or (certain and may_be_same_date(answer, truth))
    if _cuts_name_short(answer, truth):
        return False
    given, wanted = gist(answer, question), gist(truth, question)
    same = re.sub("ies$", "y", given) == re.sub("ies$", "y", wanted) != ""
    # A name such as Williams is no plural, but a name may be followed by one: "Gentoo penguins".
    plural = truth.islower() and len(wanted) > 3 and given.removesuffix("s") == wanted.removesuffix("s")
    named = not truth.islower() and re.fullmatch(rf"{re.escape(truth)} [a-z]{{3,}}s", answer)
    return answer.strip() == truth.strip() or same or plural or bool(named)


def may_be_same(answer: str, truth: str) -> bool:
    """Whether a reader should look: a date may be read two ways, or one text holds the other and more."""
    given, wanted = ({*fold(text).split()} for text in (answer, truth))
    cut_short = given < wanted and _cuts_name_short(answer, truth)
    return may_be_same_date(answer, truth) or given > wanted or cut_short


def _cuts_name_short(answer: str, truth: str) -> bool:
    """Asked for a region, "North" is North Region. But Kansas is not Kansas City, whatever was asked."""
    return any(noun.lower() not in fold(answer).split() for noun in _PART_OF_NAME.findall(truth))


@lru_cache(maxsize=4096)
def gist(text: str, question: str) -> str:
    """Without accents, articles and the noun that the question supplies: "the West kiln" is "west"."""
    if polar := re.match(r"(?i)(yes|no)[,;] ", text):
        return polar[1].lower()
    bare = re.sub(
        "[\u0300-\u036f]", "", unicodedata.normalize("NFKD", re.sub(r"(?<=[A-Z])[-−]$", " minus", text))
    )
    words = re.sub(r"^(?:the|an?(?= \w{3})) ", "", fold(bare.replace("_", " ").replace("&", " and "))).split()
    offered, subject = [fold(each) for each in alternatives(question)], _SUBJECT.search(question[-4000:])
    named = [each for each in offered if f" {each} " in f" {' '.join(words)} "]
    if len(named) == 1 and {*words} <= {*fold(question).split()} - {"not", "non"}:
        return named[0]
    nouns = [noun.rstrip("s") for noun in subject[1].split()] if subject and not offered else []
    kept = " ".join([word for word in words if word.rstrip("s") not in nouns] or words)
    return _SYNONYMS.get(kept, kept)


def list_items(text: str, *, in_words: bool = True) -> list[str]:
    """`in_words` also parts items at "and" or an arrow, and takes off their numbering."""
    items = text.strip().strip("[](){}." if not in_words or text.lstrip()[:1] in "[({" else ".")
    if in_words:
        items = DATE.sub(lambda date: date[0].replace(",", ""), items)
        items = re.sub(_JOINS + (r"|\s(?=\d\d?[.)] )" if re.match(r"1[.)] ", items) else ""), ";", items)
    # Without a space after any comma, `101,202` is two items and not one number.
    split = re.split(rf"[;\n]|{_COMMA}", items) if re.search(r", |[;\n]", items) else items.split(",")
    return [_BULLET.sub("", item.strip()) for item in split if fold(item)]
