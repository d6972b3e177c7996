"""The blind extractor: the one answer that an agent commits to, chosen without the truth.

For a number, `layout` sets aside code, errors and lists of next steps, and `candidates` collects the other
numbers, from a marked answer on if `markers` finds one. `numerical` adds up the weights of the `features`
that hold for each candidate and for giving no answer, and a softmax turns the sums into probabilities.
Mentions of one value, such as `0.0626` and `6%`, add up. `options`, `texts` and `parts` read the other types
of task by fixed rules.
"""

from common.records.tasks import Brief
from grading.extractor.extraction import Extraction
from grading.extractor.layout import Layout
from grading.extractor.numerical import extract_number
from grading.extractor.option_mentions import find_options
from grading.extractor.options import extract_option, extract_several
from grading.extractor.parts import extract_parts
from grading.extractor.texts import extract_text, not_applicable
from grading.text.choices import options_of
from grading.text.passages import Mention, Passage
from grading.text.turns import Turn

__all__ = ["Extraction", "extract", "mentions"]


def extract(brief: Brief, turn: Turn) -> Extraction:
    """Read a turn's closing reply. What code printed is no commitment."""
    if turn.verbal is None or not turn.verbal.text.strip():
        return Extraction(None, "the turn has no closing reply")
    found = _read(brief, Layout(brief.question, turn.verbal))
    return found.unsure("it was cut off") if turn.cut_off else found


def mentions(brief: Brief, passage: Passage) -> list[Mention]:
    """Everything in a passage that has the form of an answer to this task, in order."""
    layout = Layout(brief.question, passage)
    if brief.type == "multiple_choice":
        return find_options(layout, options_of(brief))
    return list(_read(brief, layout).candidates)


def _read(brief: Brief, layout: Layout) -> Extraction:
    offered = brief.type in ("numerical", "multiple_choice") and "not applicable" in brief.question.lower()
    if offered and not brief.choices and (found := not_applicable(layout)):
        return found
    match brief.type:
        case "numerical":
            return extract_number(layout)
        case "multiple_choice":
            return extract_option(layout, options_of(brief))
        case "parts":
            return extract_parts(layout, brief)
        case "list" if len(options := options_of(brief)) > 1:
            return extract_several(layout, options)
        case _:
            return extract_text(layout, several=brief.type == "list")
