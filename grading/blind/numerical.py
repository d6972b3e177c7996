"""The one number that a reply commits to: the marked one, or else the one with the most evidence."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from grading.blind import hedges
from grading.blind.evidence import Evidence, Sentence, is_value, read_sentence, weigh, weigh_bound
from grading.blind.extraction import Extraction
from grading.blind.layout import Layout
from grading.blind.markers import Marker, find_markers
from grading.blind.question import Question
from grading.blind.sites import Site, find_sites, restates
from grading.numbers import Number

ENOUGH = 3.5
"""The evidence that a confident answer needs where the reply holds other values."""
LEAD = 2.0
"""How far it must be ahead of every other value."""
FLOOR = 0.0
"""Below this, a number is no answer at all."""
HEAD, TAIL = 30, 120
"""Of a reply with more numbers than these, only the first and the last are weighed."""

_FALLS = re.compile(r"\b(?:decreas|reduc|lower|declin|drop|f[ae]ll|shorten|fewer|less\b)")


class Candidate(NamedTuple):
    site: Site
    evidence: list[Evidence]
    score: float

    @property
    def number(self) -> Number:
        return self.site.number

    def plus(self, weight: float, reason: str) -> "Candidate":
        return Candidate(self.site, [*self.evidence, (weight, reason)], self.score + weight)


def extract_number(layout: Layout, question: Question) -> Extraction:
    numbers = [number for number in layout.passage.numbers if layout.speaks(number.start)]
    if not numbers:
        return Extraction(None, "the reply holds no number outside code and suggestions")
    markers = find_markers(layout)[-10:]
    for index in reversed(range(len(markers))):
        if found := _marked(layout, question, numbers, markers[index]):
            return _against_the_rest(found, layout, question, numbers, markers[: index + 1])
        if _declines(layout, markers[index]):
            return Extraction(None, "what it gives as its answer is not a number")
    return _unmarked(layout, question, numbers)


def _marked(layout: Layout, question: Question, numbers: Sequence[Number], marker: Marker) -> Extraction | None:
    inside = [number for number in numbers if marker.start < number.end and number.start < marker.end]
    sites = find_sites(layout, inside[:TAIL])
    if len(sites) == 1 and not layout.lowered[marker.start : inside[0].start].strip(" \n*$\\([{\"`"):
        if sites[0].number.kind != "word" and not sites[0].operand:
            return _doubted(Extraction(layout.passage.mention(inside[0]), marker.name, True), layout)
    ranked = _rank(layout, question, sites, marker)
    return _decide(layout, question, sites, ranked) if ranked else None


def _declines(layout: Layout, marker: Marker) -> bool:
    said = layout.lowered[marker.start : marker.end]
    lead = layout.lowered[max(0, marker.start - 40) : marker.start]
    concluding = marker.final or hedges.REFUSAL.search(said) or re.search(r"therefore|thus|hence|\bso\b", lead)
    return bool(concluding and said.strip()) and marker.end >= len(layout.lowered.rstrip()) - 12


def _against_the_rest(
    found: Extraction, layout: Layout, question: Question, numbers: Sequence[Number], markers: Sequence[Marker]
) -> Extraction:
    """The last marked answer stands, unless it is taken back or another is left standing beside it."""
    if found.choice is None or (chosen := found.choice.number) is None:
        return found
    *earlier, last = markers
    later = [number for number in numbers if number.start >= last.end and not restates(number, chosen)]
    if later and (corrections := layout.corrections(chosen.end)) and corrections[0] < later[-1].start:
        mended = _unmarked(layout, question, [number for number in numbers if number.start > corrections[0]])
        if mended.candidates:
            return mended._replace(reason=f"corrects its marked answer; {mended.reason}")
    if doubts := [number for number in later[:20] if hedges.tentative(layout, number.start)]:
        rivals = tuple(layout.passage.mention(number) for number in doubts)
        found = found._replace(confident=False, rivals=rivals, reason=f"{found.reason}, but others are left open")
    if not earlier or last.final or layout.corrections(earlier[-1].end):
        return found
    other = _marked(layout, question, numbers, earlier[-1])
    if not (other and other.confident and other.choice and other.choice.number):
        return found
    if restates(other.choice.number, chosen):
        return found
    between = layout.lowered[other.choice.end : last.start]
    if hedges.conditional(layout, chosen.start) or re.search(r"\bor\W*(?:\\boxed\{|<answer>)?$", between[-20:]):
        return Extraction(None, "marks several answers", rivals=(other.choice, found.choice), hedged=True)
    return found._replace(confident=False, rivals=(other.choice,), reason=f"the last of several {found.reason}")


def _unmarked(layout: Layout, question: Question, numbers: Sequence[Number]) -> Extraction:
    if len(numbers) > HEAD + TAIL:
        numbers = [*numbers[:HEAD], *numbers[-TAIL:]]
    sites = find_sites(layout, numbers)
    if not (ranked := _rank(layout, question, sites)):
        return Extraction(None, "no number is given as a result")
    found = _decide(layout, question, sites, ranked)
    if found.choice is None:
        return found
    best = ranked[0]
    if refusal := hedges.REFUSAL.search(layout.lowered):
        if best.score < ENOUGH + 1 or best.site.sentence[0] <= refusal.start() < best.number.start:
            return Extraction(None, "the reply declines to answer", rivals=found.candidates)
        return _unsure(found, "the reply also says that it cannot answer")
    if layout.unfinished and best.site.sentence[0] > 0:
        return Extraction(None, "the reply breaks off before it concludes", rivals=found.candidates)
    return _unsure(found, "the reply seems cut off") if layout.unfinished else found


def _rank(layout: Layout, question: Question, sites: Sequence[Site], marker: Marker | None = None) -> list[Candidate]:
    """The best mention of each value, best first."""
    ends = hedges.intervals(sites)
    sentences: dict[tuple[int, int], Sentence] = {}
    candidates = []
    for site in sites:
        if (site.number.start in ends or not site.operand) and is_value(site, question):
            if site.sentence not in sentences:
                sentences[site.sentence] = read_sentence(layout, site.sentence, question)
            evidence = weigh(site, sentences[site.sentence], layout, question)
            evidence += weigh_bound(ends.get(site.number.start), site, question)
            candidates.append(Candidate(site, evidence, sum(weight for weight, _ in evidence)))
    if not candidates:
        return []
    if marker:
        candidates = [candidate.plus(ENOUGH, marker.name) for candidate in candidates]
        if not layout.lowered[marker.start : candidates[0].number.start][:40].strip(" \n*$\\([{≈~"):
            candidates[0] = candidates[0].plus(LEAD, "directly after the marker")
    return _by_value(_by_position(layout, candidates, marked=marker is not None))


def _by_position(layout: Layout, candidates: list[Candidate], *, marked: bool) -> list[Candidate]:
    """Replies lead with their result or end with it, and a correction overrules what came before."""
    last = candidates[-1]
    corrected = max((at for at in layout.corrections() if at < last.number.start), default=0)
    placed = []
    for candidate in candidates:
        if candidate.number.start < corrected:
            candidate = candidate.plus(0 if marked and last.site.opens else -4, "corrected later")
        elif corrected and candidate.number.start - corrected < 300:
            candidate = candidate.plus(1, "follows a correction")
        if candidate.site.sentence[0] == 0:
            candidate = candidate.plus(1.5, "in the opening sentence")
        elif candidate.site.sentence == last.site.sentence:
            candidate = candidate.plus(1, "in the last statement")
        placed.append(candidate)
    return placed


def _by_value(candidates: Sequence[Candidate]) -> list[Candidate]:
    ranked = sorted(candidates, key=lambda candidate: (-candidate.score, -candidate.number.start))[:12]
    values: list[Candidate] = []
    while ranked:
        best, *rest = ranked
        ranked = [other for other in rest if not restates(other.number, best.number)]
        again = any(other.score > FLOOR + 1 for other in rest if restates(other.number, best.number))
        values.append(best.plus(1, "stated again") if again else best)
    return sorted(values, key=lambda candidate: -candidate.score)


def _decide(layout: Layout, question: Question, sites: Sequence[Site], ranked: Sequence[Candidate]) -> Extraction:
    best, *others = ranked
    mention = layout.passage.mention
    rivals = [c for c in others if c.score > best.score - LEAD and c.number.face != -best.number.face]
    alone = not others and best.score > (FLOOR if len(layout.text) < 300 else LEAD)
    confident = alone or (best.score >= ENOUGH and not rivals) or (len(sites) == 1 and len(layout.text) < 40)
    if offered := _hedge(layout, question, sites, ranked, confident):
        listed = tuple(mention(site.number) for site in offered)
        return Extraction(None, "offers several values and chooses none", rivals=listed, hedged=True)
    if best.score <= (FLOOR if len(layout.text) < 300 else FLOOR + 1) and not confident:
        return Extraction(None, "no number is given as a result", rivals=(mention(best.number),))
    reasons = [reason for weight, reason in sorted(best.evidence, reverse=True) if weight > 0]
    reason = "; ".join(dict.fromkeys(reasons)) or "the only value"
    found = Extraction(mention(_fullest(best.site, sites, question)), reason, True, tuple(mention(rival.number) for rival in rivals))
    if not confident:
        return _unsure(found, f"{rivals[0].number.text} is about as likely" if rivals else "the evidence is thin")
    if question.signed and best.number.face > 0 and _falls(best.site, question):
        twin = next((c.number for c in others if c.number.face == -best.number.face), None)
        return found._replace(choice=mention(twin)) if twin else _unsure(found, "its sign is given only in words")
    return _doubted(found, layout)


def _hedge(
    layout: Layout, question: Question, sites: Sequence[Site], ranked: Sequence[Candidate], confident: bool
) -> Sequence[Site]:
    """The values that the reply offers in place of one answer."""
    best = ranked[0]
    for run in hedges.alternatives(sites, layout):
        if best.site in run or (not confident and hedges.tentative(layout, run[0].number.start)):
            return run
    ends = hedges.intervals(sites)
    if best.number.start in ends and question.bound is None:
        return [site for site in sites if site.number.start in ends and site.sentence == best.site.sentence]
    if not confident or hedges.tentative(layout, best.number.start):
        guesses = [c.site for c in ranked if c.score > FLOOR - 2 and hedges.tentative(layout, c.number.start)]
        if len(guesses) > 1:
            return sorted(guesses)
    return []


def _fullest(best: Site, sites: Sequence[Site], question: Question) -> Number:
    """Of `0.25 (25%)`, the percentage, which matches a truth in either form. The places asked for come first."""
    number = best.number
    if question.places == number.decimals:
        return number
    twins = (site.number for site in sites if site.sentence == best.sentence and site.number.percent)
    return next((twin for twin in twins if math.isclose(twin.value, number.value)), number)


def _falls(site: Site, question: Question) -> bool:
    """Whether words say that the number is a fall, although the question did not ask how large a fall."""
    reach = {"by": 8, "of": 2}.get(site.before.rpartition(" ")[2], 0)
    words = " ".join(site.before.split()[-reach:] if reach else site.after.split()[:2])
    fall = _FALLS.search(words)
    return fall is not None and not any(stem.startswith(fall[0][:4]) for stem in question.stems)


def _doubted(found: Extraction, layout: Layout) -> Extraction:
    doubted = found.choice and hedges.tentative(layout, found.choice.start)
    return _unsure(found, "it is offered with doubt") if doubted else found


def _unsure(found: Extraction, why: str) -> Extraction:
    return found._replace(confident=False, reason=f"{found.reason}; but {why}")
