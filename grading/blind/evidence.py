"""The evidence for and against a number being the answer. Each piece has a weight and a reason in words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grading.blind.layout import Layout
from grading.blind.question import ESTIMATES, SIDE_STATISTICS, Question, statistics, stems
from grading.blind.sites import Site, plain

Evidence = tuple[float, str]
AS_ASKED: Evidence = (2.5, "the statistic that was asked for")

_LABELS = """
    step table figure fig. model question part option method approach case scenario line row page section
    chapter equation note group phase type level item column day week version python form class top"""
_LABEL_WORDS = frozenset(_LABELS.split())
_MONTH = re.compile(
    r"\b(?:jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|ust|[oe]m?ber|\.)?$"
)
_STATES = re.compile(
    r"(?:[=≈:→]|\b(?:is|are|was|were|be|equals?|equal to|gives?|giving|yields?|get|got|obtain|comes? (?:out )?(?:to|at)"
    r"|totals?|rounds to|returns?|returned|found|needs?|it's|that's|go with|an estimated))[ (\[\"]*$"
)
_NAMED_AFTER = re.compile(r",? ?(?:which |that )?is (?:the|our|my)\b")
_ATTACHES = re.compile(r"\b(?:of|by|at|has|had|have|expect|averaged?s?)$")
_DESCRIBES = re.compile(
    r"\b(?:the|these|those|all|its|their|each|every|per|out of|across|among|first|last|past|for|in)$"
)
_CONTRASTS = re.compile(
    r"\b(?:not|than|versus|vs\.?|against|compared (?:to|with)|instead of|unlike|from|below|above|at least|up to)"
    r"(?: the| an?)?$|[<>≤≥±]=?$|\+/-$"
)
_ALTERNATIVE = re.compile(
    r"\b(?:naive|naïve|unadjusted|raw|crude|uncorrected|without|alternative(?:ly)?|for (?:comparison|reference|context)"
    r"|by (?:contrast|comparison)|robustness|sensitivity|cross-check|sanity|initial(?:ly)?|earlier|previous(?:ly)?"
    r"|originally|at first|if (?:we|you|i|instead)|had (?:we|i)|instead|similar|whereas|assuming)\b"
)
_CONCLUDES = re.compile(
    r"^\W*(?:so|finally|overall|altogether|result|solution|conclusion|bottom line|total)\b|[,;] (?:and )?so\b"
    r"|\b(?:therefore|thus|hence|in (?:conclusion|summary|short|total))\b"
)
_CHOOSES = re.compile(
    r"\b(?:(?:i|we)(?:'ll| will| would|'d)? (?:go with|report|choose|prefer)|(?:best|preferred|final|main) estimate)\b"
)
_ASIDE = re.compile(
    r"^\W*(?:next,|for (?:example|instance)|e\.g\.|note\b|suppose|would you|do you|let me know|if you(?:'d)? (?:like|want)"
    r"|you (?:can|could|may|might|should)|(?:we|i) (?:can|could) also|consider|try)|\?\W*$"
)
_ROUNDED_BEFORE = re.compile(r"\bround(?:s|ed|ing)\b|\bnearest\b|\bdecimal places?\b")
_ROUNDED_AFTER = re.compile(r"[ ,(]*(?:(?:when |after )?round|to the nearest)")
_NOT_A_VALUE = re.compile(
    r"-[a-z]|(?:decimal|significant|d\.?p\b|sig\b)|(?:confidence|ci\b|credible|significance|level\b|interval)"
)
_BOLD = re.compile(
    r"\*\*(?=\S)[^*\n]{1,200}+\*\*|__[^_\n]{1,40}__|\\(?:mathbf|textbf|boxed)\{[^\n]{1,40}?\}(?!\d)"
)
_BOUND_WORDS = {
    "lower": re.compile(r"\blower (?:\w+ )?(?:bound|limit|end)|\blower\W*$"),
    "upper": re.compile(r"\bupper (?:\w+ )?(?:bound|limit|end)|\bupper\W*$"),
}
_ROW = re.compile(r"(?:[^\d|]{0,12}[\d.:]++ ){5}|(?:\S+ +){1,3}\S+ {3,}\S+ {3,}\S+ {3,}")
_CLOCK_OR_RATIO = re.compile(r"\d:\d")
_CLAUSE = re.compile(r"[,;(] ?(?=\S)(?<!\d,)(?!rounded|which|or\b)|\b(?:while|but|with)\b")


class Sentence(NamedTuple):
    """What all the numbers of a sentence have in common."""

    evidence: tuple[Evidence, ...]
    bold: tuple[tuple[int, int], ...]
    concludes: int
    """Where its "so" or "therefore" stands, else where it ends."""


def is_value(site: Site, question: Question) -> bool:
    """False for what only looks like a result: list numbering, labels, dates, `95% CI`, `2 decimals`."""
    number, before, after = site.number, site.before, site.after
    if number.kind == "ordinal" or _NOT_A_VALUE.match(after) or before.endswith((" not", "n't")):
        return False
    if number.kind == "word":
        alone = not before and not after.strip(".")
        stated = bool(_STATES.search(before[-16:])) and not after.startswith("of")
        return alone or stated or number.face > 1 or _counts(site, question)
    if number.kind != "integer" or number.unit:
        return True
    numbering = site.opens and not before.strip("#[(-") and after[:1] in tuple(".)]:")
    if numbering and len(after) > 2:
        return False
    dated = 1800 <= number.face <= 2100 and number.end - number.start == 4 and question.form != "year"
    if (
        dated
        and not (_STATES.search(before[-16:]) or _counts(site, question))
        and (before or after.strip("."))
    ):
        return False
    return not (before.rpartition(" ")[2].strip("(#") in _LABEL_WORDS or _MONTH.search(before[-10:]))


def read_sentence(layout: Layout, bounds: tuple[int, int]) -> Sentence:
    question = layout.question
    start, end = bounds[0], min(bounds[1], bounds[0] + 1000)
    text = plain(layout.lowered[start:end])
    evidence: list[Evidence] = []
    shared = len(question.stems.intersection(stems(text)))
    if shared:
        evidence.append(
            (min(2, 2 * shared / min(5, len(question.stems))), "its sentence echoes the question")
        )
    if _ASIDE.search(text):
        evidence.append((-4, "in an aside or a suggestion"))
    if layout.output is not None and end <= layout.output:
        evidence.append((-3.5, "written before the last output"))
    elif end <= layout.last_step:
        evidence.append((-2.5, "the work goes on after it"))
    if _ROW.match(layout.lowered, start, end) or " rows x " in text:
        evidence.append((-3, "in a printed table"))
    line = layout.lowered.rfind("\n", max(0, start - 1000), start) + 1 or max(0, start - 1000)
    bold = tuple(match.span() for match in _BOLD.finditer(layout.lowered, line, end + 4))
    concludes = _CONCLUDES.search(layout.lowered[start:end])
    return Sentence(tuple(evidence), bold, start + concludes.start() if concludes else bounds[1])


def weigh(site: Site, sentence: Sentence, layout: Layout) -> list[Evidence]:
    question = layout.question
    evidence = [*sentence.evidence, *_role(site), *_name(site, question), *_form(site, question)]
    if sentence.concludes < site.number.start:
        evidence.append((2, "in a conclusion"))
    if any(start <= site.number.start < end for start, end in sentence.bold):
        evidence.append((3, "emphasised"))
    if layout.output is not None and 0 <= site.number.start - layout.output < 80 and site.closes:
        between = layout.lowered[layout.output : site.number.start].strip("` \n\r")
        if site.opens and "\n" not in between and len(site.after) < 20:
            more = len(layout.numbers(site.number.end, site.number.end + 200)) > 3
            evidence.append((1 if more and site.before.split()[1:] else 4.5, "first in the last output"))
    if _CLOCK_OR_RATIO.search(layout.lowered, max(0, site.number.start - 2), site.number.end + 2):
        evidence.append((-4, "part of a time or a ratio"))
    lead = layout.lowered[max(site.sentence[0], site.number.start - 200) : site.number.start]
    if lead.count("(") - lead.count("\\(") > lead.count(")") - lead.count("\\)") and "np." not in lead[-14:]:
        evidence.append((-1.5, "in parentheses"))
    return evidence


def fit(site: Site, question: Question) -> int:
    """How many of the question's words the number's own clause holds."""
    clause = f"{_CLAUSE.split(site.name)[-1].rpartition(' and ')[2]} {re.split(r'[,;(]| and ', f' {site.after}')[0]}"
    return len(question.stems.intersection(stems(clause)))


def weigh_bound(end: str | None, site: Site, question: Question) -> list[Evidence]:
    """`end` says which end of a written interval the number is, if any."""
    end = end or next((name for name, words in _BOUND_WORDS.items() if words.search(site.before)), None)
    if end is None:
        return []
    return [(6, f"the {end} bound, as asked")] if end == question.bound else [(-4, "the end of an interval")]


def _counts(site: Site, question: Question) -> bool:
    """Whether the number counts the things that a "how many" asks about: `58 customers`, `58 of the`."""
    if question.form != "count" or site.number.unit or _DESCRIBES.search(site.before[-16:]):
        return False
    return site.after in ("of", "of the", "out of") or bool(
        question.target.intersection(stems(site.after)[:1])
    )


def _role(site: Site) -> Iterator[Evidence]:
    tail = site.before[-24:]
    if _STATES.search(tail):
        yield 1.5, "stated as a result"
    elif _CONTRASTS.search(tail):
        yield -2.5, "given for contrast"
    elif _DESCRIBES.search(tail) or (tail == "of" and not site.opens):
        yield -2.5, "describes the data"
    elif _ATTACHES.search(tail):
        yield 1, "stated as a result"
    elif site.opens and site.closes and not tail and not site.after.strip("."):
        yield 2, "on a line of its own"
    if (site.after in (",", "and") and not site.closes and site.number.kind == "integer") or (
        site.before in (",", "and", ", and") and not site.opens
    ):
        yield -2, "one of a list"
    if site.in_subject:
        yield -3.5, "part of the subject"
    if _CHOOSES.search(site.before):
        yield 3, "chosen in so many words"
    if _NAMED_AFTER.match(site.after):
        yield 1.5, "named as the result afterwards"
    if site.after in ("=", "≈"):
        yield -1.5, "worked further"
    if _ROUNDED_BEFORE.search(site.before) or _ROUNDED_AFTER.match(site.after):
        yield 1, "rounded for the answer"


def _name(site: Site, question: Question) -> Iterator[Evidence]:
    """What the words next to the number call it."""
    if any(word not in question.stems for word in stems(" ".join(_ALTERNATIVE.findall(site.before)))) or (
        site.before.startswith(("without", "if ", "had "))
    ):
        yield -2.5, "an alternative estimate"
    clause = _CLAUSE.split(site.name)[-1]
    noun = " ".join(re.split(r"[,;.()]", site.after, maxsplit=1)[0].split()[:3])
    if _NAMED_AFTER.match(site.after):
        clause = site.after
    named = ["degrees of freedom"] if noun.startswith("degree") and "freedom" in noun else statistics(clause)
    # The first name heads its phrase ("the standard error of the mean") unless the last is a label ("p =").
    name = None if not named else named[-1] if named[-1] in SIDE_STATISTICS else named[0]
    if name is None and noun.endswith("on average") and "mean" in question.statistics:
        name = "mean"
    if name in question.statistics:
        yield AS_ASKED
    elif name in SIDE_STATISTICS and (question.statistics or name not in question.mentioned):
        yield -3, f"a {name}, which was not asked for"
    elif name in ESTIMATES and question.statistics and not question.statistics.intersection(named):
        yield -1.5, f"the {name}, which was not asked for"
    elif hits := len(question.target.intersection(stems(f"{clause} {noun}"))):
        yield (
            min(2, 0.5 + hits * 0.5 + bool(question.head.intersection(stems(clause)))),
            "named as in the question",
        )


def _form(site: Site, question: Question) -> Iterator[Evidence]:
    number = site.number
    whole = number.kind in ("integer", "word") and not number.unit
    if number.face in question.given:
        yield (-1 if _STATES.search(site.before[-24:]) else -3), "repeated from the question"
    if number.kind == "word":
        yield -1, "in words"
    if question.places is not None:
        if question.places in (number.decimals, number.decimals + 2 * number.percent):
            yield (1.5 if question.places else 0.5), "to the places asked for"
        elif whole:
            yield -1.5, "whole, where places were asked for"
    if _counts(site, question):
        yield 1.5, "counts what was asked about"
    if question.form == "count" and not whole:
        yield (-2 if number.percent else -1), "not whole, where a count was asked for"
    if question.form == "year" and whole and 1000 <= number.face <= 2100:
        yield 5, "a year, as asked"
    if question.form == "share":
        if number.percent or 0 < abs(number.face) < 1:
            yield 0.5, "a share, as asked"
        elif number.unit or (whole and number.face > 1 and site.after[:1].isalpha()):
            yield -2, "a count, where a share was asked for"
