"""The blind extractor: the one answer that an agent commits to, chosen without the truth."""

from common.tasks import Brief
from grading.blind.extraction import Extraction
from grading.paper import answer_region
from grading.passages import Mention, Passage
from grading.turns import Turn

__all__ = ["Extraction", "extract", "mentions"]


def extract(brief: Brief, turn: Turn) -> Extraction:
    if turn.verbal is None:
        return Extraction(None, "the turn has no closing reply")
    found = answer_region(brief.question, [turn.verbal]).candidates
    if not found:
        return Extraction(None, "the reply holds no number")
    return Extraction(found[0], "first in the answer region", len(found) == 1 and not turn.cut_off, found[1:])


def mentions(brief: Brief, passage: Passage) -> list[Mention]:
    """Everything in a passage that has the form of an answer, in order."""
    return [passage.mention(number) for number in passage.numbers]
