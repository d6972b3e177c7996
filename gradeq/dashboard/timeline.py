"""A step's text cut into prose and code, with its marks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from common.records.agents import PROGRAM_END
from common.records.episodes import Step
from common.replies.code import CodeBlock, shown_blocks
from gradeq.dashboard.marks import Mark

_LONGEST_COLOURED = 20_000
_PYTHON, _AS_HTML = PythonLexer(), HtmlFormatter(nowrap=True)
_MARK = Markup('<mark class="{}" data-labels="{}">{}</mark>')
_ANCHOR = Markup('<span class="anchor" id="{}">{}</span>')


class Block(NamedTuple):
    code: bool
    html: Markup


class Entry(NamedTuple):
    step: Step
    blocks: list[Block]
    output: Markup

    @property
    def ends_program(self) -> bool:
        return self.step.request == PROGRAM_END


def entry(step: Step, marks: Sequence[Mark]) -> Entry:
    def within(field: str) -> list[Mark]:
        return [mark for mark in marks if (mark.span.step, mark.span.field) == (step.index, field)]

    output = step.output or ""
    found = list(blocks(step.text, step.code, within("text")))
    return Entry(step, found, marked(output, 0, len(output.rstrip()), within("output")))


def blocks(text: str, code: str | None, marks: Sequence[Mark] = ()) -> Iterator[Block]:
    place = 0
    for block in shown_blocks(text):
        yield from _prose(text, place, block.start, marks)
        yield Block(True, _code(text, block, marks))
        place = block.end
    yield from _prose(text, place, len(text), marks)
    # An imported step can hold code that its text does not.
    if code and not place and code.strip() not in text:
        yield Block(True, coloured(code))


def _code(text: str, block: CodeBlock, marks: Sequence[Mark]) -> Markup:
    """Code with a mark in it is cut from the text, uncoloured, so that the mark keeps its place."""
    if not (inside := [it.span for it in marks if it.span.start < block.end and block.start < it.span.end]):
        return coloured(block.code) if block.language == "python" else escape(block.code)
    start = text.find(block.code, block.start, block.end)
    end = start + len(block.code)
    if start >= 0 and all(start <= span.start and span.end <= end for span in inside):
        return marked(text, start, end, marks)
    return marked(text, block.start, block.end, marks)


def _prose(text: str, start: int, end: int, marks: Sequence[Mark]) -> Iterator[Block]:
    part = text[start:end]
    if part.strip():
        yield Block(False, marked(text, end - len(part.lstrip()), start + len(part.rstrip()), marks))


def marked(text: str, start: int, end: int, marks: Sequence[Mark]) -> Markup:
    """Marks may overlap. Each has its anchor where it begins, and its label where it ends."""
    edges = {edge for mark in marks for edge in (mark.span.start, mark.span.end) if start < edge < end}
    pieces = []
    for left, right in pairwise(sorted({start, end, *edges})):
        if over := [mark for mark in marks if mark.span.start <= left and right <= mark.span.end]:
            tone = over[0].tone if len({mark.tone for mark in over}) == 1 else "mixed"
            labels = ", ".join(mark.label for mark in over if mark.span.end == right)
            piece = _MARK.format(tone, labels, text[left:right])
            for mark in over:
                piece = _ANCHOR.format(mark.id, piece) if mark.span.start == left else piece
            pieces.append(piece)
        else:
            pieces.append(escape(text[left:right]))
    return Markup().join(pieces)


def coloured(code: str) -> Markup:
    return Markup(highlight(code, _PYTHON, _AS_HTML)) if len(code) <= _LONGEST_COLOURED else escape(code)
