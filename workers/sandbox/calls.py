"""A cell's calls to the worker's tools."""

import inspect
from collections.abc import Iterator, Mapping, Sequence

from workers.sandbox.cells import SessionLost, Tool, ToolError
from workers.sandbox.link import Message

MAX_CALLS = 100


class Calls:
    """Answers them and keeps the answers, so that a replay pays for none again."""

    def __init__(self, tools: Mapping[str, Tool], recorded: Sequence[Message] | None = None) -> None:
        self.tools = tools
        self.answers: list[Message] = []
        self._recorded: Iterator[Message] | None = None if recorded is None else iter(recorded)

    def again(self) -> "Calls":
        return Calls(self.tools, self.answers)

    async def answer(self, call: Message) -> Message:
        # Waiting is not charged, so the cell's time would not end a loop of calls.
        if len(self.answers) >= MAX_CALLS:
            raise SessionLost(f"it called tools more than {MAX_CALLS} times in one cell")
        if self._recorded is None:
            self.answers.append(await self._call(call))
        else:
            self.answers.append(next(self._recorded, {"error": "This call was not made the first time."}))
        return self.answers[-1]

    async def _call(self, call: Message) -> Message:
        name = call["tool"]
        try:
            tool = self.tools[name]
            arguments = inspect.signature(tool).bind(*call["args"], **call["kwargs"])
        except KeyError:
            return {"error": f"{name}() cannot be used in this cell"}
        except TypeError as error:
            return {"error": f"{name}(): {error}"}
        try:
            return {"value": await tool(*arguments.args, **arguments.kwargs)}
        except (ToolError, FileNotFoundError) as error:
            return {"error": f"{name}(): {error}"}
