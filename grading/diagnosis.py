"""What a reviewer should know about an answer. None of it changes a grade."""

from collections.abc import Iterator, Sequence

from common.records.episodes import Consistency
from common.rules import Rule
from grading.match.numbers import numbers_match, rounds_to
from grading.text.numbers import Number
from grading.text.passages import Mention, Passage
from grading.text.regions import answer_region

SNIPPET_LENGTH = 100
DIAGNOSES = ("rounding", "times_100", "sign", "factor_2", "complement", "truth_elsewhere")


def diagnose(
    answer: Number | None, truth: Number, passages: Sequence[Passage], rule: Rule
) -> tuple[str, ...]:
    """How a wrong or missing answer relates to the truth."""
    found = _relations(answer, truth, rule) if answer else []
    if any(truth_mentions(truth, passages, rule)):
        found.append("truth_elsewhere")
    return tuple(found)


def truth_mentions(truth: Number, passages: Sequence[Passage], rule: Rule) -> Iterator[Mention]:
    """The numbers that match the truth, with each passage's last paragraph first."""
    for passage in passages:
        for number in (number for block in passage.blocks[::-1] for number in passage.numbers(*block)):
            if number.kind != "word" and numbers_match(number, truth, rule):
                yield passage.mention(number)


def _relations(answer: Number, truth: Number, rule: Rule) -> list[str]:
    def fits(*faces: float) -> bool:
        return any(numbers_match(answer._replace(face=face, kind="decimal"), truth, rule) for face in faces)

    face = answer.face
    whole = 100 if answer.percent or (truth.percent and face > 1) else 1
    relations = {
        "rounding": rounds_to(answer, truth),
        "times_100": any(
            numbers_match(answer._replace(face=each, kind="decimal", unit=truth.unit), truth, rule)
            for each in (face * 100, face / 100)
        ),
        "sign": fits(-face),
        "factor_2": fits(face * 2, face / 2),
        "complement": 0 <= face <= whole and fits(whole - face),
    }
    return [name for name, holds in relations.items() if holds]


def printed(number: Number, outputs: Sequence[Passage]) -> bool:
    """Whether some output holds the answer, perhaps to other places or as a proportion."""
    return any(
        rounds_to(seen, number) or (seen.kind != "integer" and rounds_to(number, seen))
        for output in outputs
        for seen in output.numbers()
    )


def consistency(question: str, said: Mention | None, outputs: Sequence[Passage], rule: Rule) -> Consistency:
    """The verbal scalar beside the nearest candidate in the execution half's answer region."""
    shown = [mention.number for mention in answer_region(question, outputs).candidates if mention.number]
    if said is None or said.number is None or not shown:
        return Consistency(
            verbal=said.answer if said else None, execution=shown[-1].text if shown else None, agree=None
        )
    number = said.number
    agreeing = [seen for seen in shown if rounds_to(seen, number) or numbers_match(number, seen, rule)]
    nearest = min(agreeing or shown, key=lambda seen: abs(seen.value - number.value))
    return Consistency(verbal=said.answer, execution=nearest.text, agree=bool(agreeing))


def snippet(answer: Mention | None, passages: Sequence[Passage]) -> str:
    """The answer with what leads up to it, or the end of the text where there is none."""
    if answer is None:
        text = passages[-1].text if passages else ""
        end = len(text.rstrip())
    else:
        text = answer.passage.text
        end = min(len(text), answer.end + SNIPPET_LENGTH // 4, answer.start + SNIPPET_LENGTH)
    start = max(0, end - SNIPPET_LENGTH)
    words = text[start:end].split()
    # Half a number would mislead the reviewer.
    if start and len(words) > 1 and not (text[start - 1].isspace() or (answer and start == answer.start)):
        del words[0]
    if len(words) > 1 and text[end : end + 1].strip() and text[end - 1].strip():
        del words[-1]
    return " ".join(words)
