"""The shape of a reply: which parts can hold its answer, and where its sentences end."""

import re
from bisect import bisect_right
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase

from grading.passages import Passage
from grading.words import overlap

# `str.lower` can change a text's length, and with it every offset.
_LOWER = str.maketrans(ascii_uppercase + "’：", ascii_lowercase + "':")
_ITEM = r"[ \t]*+(?:[-*•+]|\**\[?\(?\d{1,2}[.)\]]\**)[ \t]"
_SUGGESTIONS = (
    r"(?:next,? (?:you|we|i) (?:can|could|m\w+)|next steps?|follow[- ]ups?|suggestions|recommendations"
    r"|further (?:analys[ie]s|work|steps)|would you like|you (?:can|could|might|may) (?:also|next|now))"
)
_ASIDE = re.compile(
    rf"""{_SUGGESTIONS.replace(" ", "[ ]")}[^\n]{{0,80}}+(?:\n\s{{0,8}}?{_ITEM}[^\n]*+(?:\n[ ]{{2}}[^\n]*+)*+)++
    |<(execute|python|tool_call)>.*?(?:</\1>|\Z)
    |\n```(?:sql|r|bash|sh|shell|julia|javascript)\n.*?(?:```|\Z)
    |\n[ \t]*+(?:stderr:|traceback\ \(most|an\ error\ occurred)(?:[^\n]++|\n(?!\s*\n|output:|stdout:))*+
    |\n[ \t]*+(?:error\b|[\w/.:-]{{0,200}}+[ ]?\w{{0,30}}(?:error|warning):|(?:import|def|return)\ [\w.]++(?:[(\n]|\ as)
       |print\(|[\w.\[\]'"]{{1,60}}+\ =\ [a-z_][\w.]{{0,60}}+[(\[]['"a-z_)\[])[^\n]*+""",
    re.VERBOSE | re.DOTALL,
)
_NEW_QUESTION = re.compile(r"\n[ *#]*+(?:question|problem|q)\**:([^\n]*+)")
_OUTPUT = re.compile(r"\n[ *#]*+(?:output|observation|out\[\d+\]|execution results?)\**:\**|<information>")
_STEP = re.compile(r"\n[ #*]*+(?:step \d|\d{1,2}\. \**(?:calculate|compute|find|determine|perform|solve|add|subtract)\b)")
_BREAK = re.compile(r"[.!?](?<!^\d\.)(?<![\n*#] \d\.)(?<![\n*]\d\.)(?<!\bvs\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!approx\.)[*\"')]{0,3}[ \t]+(?=\D)|。|\n\s*+")
_RUNS_ON = re.compile(rf"(?:[:=]|\bis|\bbe|\$\$|\\\[)[* \t\r]*\n\s*+(?!{_ITEM}|[|#])")
_CONTINUES = ("=", "≈", "&", "\\approx", "\\]", "or ")
_CORRECTION = re.compile(
    r"\b(?:wait\b|correction\b|oops|scratch that|on second thought|i (?:made (?:a|an) (?:mistake|error)|was wrong|mis\w+)"
    r"|my (?:mistake|error)|(?:sorry|actually|no), |that(?:'s| is| was) (?:wrong|incorrect|not right)"
    r"|correct(?:ed)? (?:value|answer|figure|result|number)|after (?:fixing|correcting) th|let me (?:redo|recalc|recomp|correct))"
)
_NOUN_CORRECTION = re.compile(r"correction\b(?![*]*:)|wait\b(?![,.!:…]| ?[-—–])")
_LIST_ITEM = re.compile(_ITEM + r"|\|")


class Layout:
    def __init__(self, question: str, passage: Passage) -> None:
        self.passage, self.text = passage, passage.text
        # With the line break in front, the first line is found like any other.
        padded = "\n" + self.text.translate(_LOWER)
        self.end = _own_end(question, padded)
        padded = padded[: self.end + 1]
        self.lowered = padded[1:]
        self._asides = [edge - 1 for match in _ASIDE.finditer(padded) for edge in match.span()]
        self.output = max((match.end() - 1 for match in _OUTPUT.finditer(padded)), default=None)
        """Where the last output that the reply quotes begins."""

    def speaks(self, position: int) -> bool:
        """Whether a position lies outside code, error messages and lists of next steps."""
        return position < self.end and bisect_right(self._asides, position) % 2 == 0

    def sentence(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._starts, position, hi=len(self._starts) - 1)
        return self._starts[index - 1], self._starts[index]

    def introduction(self, start: int) -> str:
        """The line that introduces the list or table in which a sentence stands."""
        *earlier, own = self.lowered[max(0, start - 600) : start].split("\n")
        if not _LIST_ITEM.match(own + self.lowered[start : start + 12]):
            return ""
        return next((line for line in reversed(earlier) if line.strip() and not _LIST_ITEM.match(line)), "")

    def corrections(self, start: int = 0) -> list[int]:
        """Where the reply takes back what it has said."""
        found = (match.start() for match in _CORRECTION.finditer(self.lowered, start))
        return [at for at in found if self.speaks(at) and not _NOUN_CORRECTION.match(self.lowered, at)]

    @cached_property
    def last_step(self) -> int:
        """Where the last step of a worked solution begins, or 0."""
        return max((match.start() + 1 for match in _STEP.finditer(self.lowered)), default=0)

    @property
    def unfinished(self) -> bool:
        """Whether a long reply breaks off in a word or a sum. Responses made elsewhere do not say."""
        body = self.lowered.rstrip(" ")
        last = body[body.rfind("\n") + 1 :]
        if len(body) < 400 or self.end < len(self.text) or not self.speaks(len(body) - 1):
            return False
        in_words = last[-1:].isalpha() and not re.search(r"\d", last[-30:])
        return in_words or bool(re.search(r"(?:[=+×/(,]|\d,\d\d?)$", last[-8:]))

    @cached_property
    def _starts(self) -> list[int]:
        runs_on = {match.end() for match in _RUNS_ON.finditer(self.lowered)}
        ends = (match.end() for match in _BREAK.finditer(self.lowered))
        starts = [at for at in ends if at not in runs_on and not self.lowered.startswith(_CONTINUES, at)]
        return [0, *starts, self.end]


def _own_end(question: str, padded: str) -> int:
    """A model prompted with examples may go on to ask itself another question, and answer that."""
    first_digit = re.search(r"\d|\Z", padded)
    for match in _NEW_QUESTION.finditer(padded, first_digit.end() if first_digit else 0):
        if len(match[1].split()) > 3 and overlap(match[1], question) < 0.6:
            return match.start() - 1
    return len(padded) - 1
