"""Rebuilds an episode's steps from its calls: a reply holds code, and a later request holds its result."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, takewhile

from common.records.agents import PROGRAM_END
from common.records.episodes import Step, StepKind
from common.records.journal import Message
from common.replies.code import code_of
from common.replies.reasoning import split_reasoning
from workers.agents.gateway.calls import Said, images_of, text_of
from workers.agents.gateway.results import code_in, read_result, with_fences
from workers.sandbox.cells import figure_name
from workers.sandbox.inside.figures import MAX_FIGURES, is_figure
from workers.sandbox.output import ERROR_CHARACTERS, shorten

TEXT_CHARACTERS = 100_000
"""Of a step's prompt, and of its output."""

_LEFT_OUT = "[... as earlier ...]\n"
_SHORTEST_REPEAT = 200
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_PNG = "data:image/png;base64,"


@dataclass(frozen=True)
class _Awaited:
    """A step with code, whose result has not come."""

    code: str
    call_ids: tuple[str, ...]
    reply: str
    prompt: str
    """The last message of its request."""


class Steps:
    """They form one line, in the order in which the replies came."""

    def __init__(self) -> None:
        self.line: list[Step] = []
        self.figures: dict[str, bytes] = {}
        """Those that have not been taken away to be stored."""
        self._awaited: dict[int, _Awaited] = {}
        self._messages: set[int] = set()
        self._pieces: set[int] = set()

    def hear(self, messages: Sequence[Message]) -> tuple[str, list[int]]:
        """What else is new in a request, and the steps to which it has brought a result."""
        texts, results, completed = list(map(text_of, messages)), set[int](), []
        for index, awaited in reversed(list(self._awaited.items())):
            found = _find_result(awaited, messages, texts)
            if found and results.isdisjoint(found):
                images = [image for place in found for image in images_of(messages[place])]
                self._complete(index, found.values(), images)
                results.update(found)
                completed.append(index)
        new = []
        for place, (message, text) in enumerate(zip(messages, texts, strict=True)):
            if (mark := hash(text)) not in self._messages:
                self._messages.add(mark)
                rest = self._less_repeats(text)
                if place not in results and not (self.line and message["role"] == "assistant"):
                    new.append((message["role"], rest))
        labelled = (text if len(new) == 1 else f"[{role}]\n{text}" for role, text in new)
        return shorten("\n\n".join(labelled), TEXT_CHARACTERS), completed

    def add_reply(self, said: Said, last_message: Message, **fields: object) -> Step:
        """Code in a reply's text becomes the step's only once it is seen to have run."""
        reply = split_reasoning(said.content)[0]
        made = [code_in(call) for call in said.tool_calls]
        called = "\n\n".join(each.source for each in made) or None
        if code := called or code_of(reply):
            ids = tuple(call["id"] for call in said.tool_calls)
            self._awaited[len(self.line)] = _Awaited(code, ids, reply, text_of(last_message))
        text = "\n\n".join(filter(None, [with_fences(reply), *(each.block for each in made)]))
        return self._add(text, code=called, tokens=said.usage, model=said.model, **fields)

    def add_answer(self, printed: str) -> None:
        """The last step becomes the answer, which is a step of its own unless the model gave it as it is."""
        answer, reasoning = split_reasoning(printed)
        last = self.line[-1] if self.line else None
        if last and last.text == with_fences(answer) and last.code is None:
            return
        if last and last.index in self._awaited:
            numbers = set(_NUMBER.findall(answer))
            if numbers and numbers.isdisjoint(_NUMBER.findall(last.text)):
                # The model did not write these numbers, so its code has produced them.
                self._complete(last.index, [answer], [])
            else:
                self.line[-1] = last.replace(code=None)
        self._add(answer, reasoning=reasoning, request=PROGRAM_END)

    def add_failure(self, error: str, stderr: str) -> None:
        """Without this step, a grader would take the model's last reply for the program's answer."""
        self._add("", error=error, stderr=stderr, request=PROGRAM_END)

    def _add(self, text: str, **fields: object) -> Step:
        kind: StepKind = "task" if not self.line else "repair" if self.line[-1].error else "result"
        index = len(self.line)
        self.line.append(Step(index=index, kind=kind, parent=index - 1 if index else None, text=text))
        self.line[-1] = self.line[-1].replace(**fields)
        return self.line[-1]

    def _complete(self, index: int, texts: Iterable[str], images: list[Message]) -> None:
        results = [read_result(shorten(text, TEXT_CHARACTERS)) for text in texts]
        output = "\n".join(result.output.rstrip("\n") for result in results if result.output)
        error = "\n".join(result.error for result in results if result.error)
        figures = dict(_figures(images[:MAX_FIGURES]))
        self.figures |= figures
        self.line[index] = self.line[index].replace(
            code=self._awaited.pop(index).code,
            output=shorten(output, TEXT_CHARACTERS),
            error=shorten(error, ERROR_CHARACTERS) or None,
            figures=tuple(figures),
        )

    def _less_repeats(self, text: str) -> str:
        """Some programs send their whole history as one message that grows, in plain text or as JSON."""
        pieces = text.replace("\n", "\n\0").replace('"', '"\0').split("\0")
        runs = [
            (seen, "".join(run)) for seen, run in groupby(pieces, lambda each: hash(each) in self._pieces)
        ]
        self._pieces.update(map(hash, pieces))
        return "".join(_LEFT_OUT if seen and len(run) > _SHORTEST_REPEAT else run for seen, run in runs)


def _find_result(awaited: _Awaited, messages: Sequence[Message], texts: Sequence[str]) -> dict[int, str]:
    """By the place of each message that holds some of it."""
    by_id = {p: texts[p] for p, each in enumerate(messages) if each.get("tool_call_id") in awaited.call_ids}
    if by_id:
        return by_id
    # A program that keeps its history as text quotes the reply, and puts the result after it.
    quote = awaited.call_ids[-1] if awaited.call_ids else awaited.reply
    for place in reversed(range(len(messages))):
        if quote not in texts[place]:
            continue
        if messages[place]["role"] == "assistant":
            later = range(place + 1, len(messages))
            return {p: texts[p] for p in takewhile(lambda p: messages[p]["role"] != "assistant", later)}
        if (
            texts[place].startswith(awaited.prompt[: len(awaited.prompt) // 2])
            and quote not in awaited.prompt
        ):
            return {place: texts[place].rpartition(quote)[2].strip()}
    return {}


def _figures(images: Iterable[Message]) -> Iterator[tuple[str, bytes]]:
    for url in (image["image_url"]["url"] for image in images):
        with suppress(ValueError):
            png = base64.b64decode(url.removeprefix(_PNG)) if url.startswith(_PNG) else b""
            if is_figure(png):
                yield figure_name(png), png
