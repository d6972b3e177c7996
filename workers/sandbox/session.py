"""An episode's notebook: its cells, its files and its branches."""

import asyncio
import base64
import errno
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Self

import psutil

from workers.sandbox import folders
from workers.sandbox.calls import Calls
from workers.sandbox.cells import (
    Cell,
    Crowded,
    NoRoom,
    OutOfMemory,
    OutOfTime,
    ReplayMismatch,
    SandboxError,
    SessionLost,
    Tool,
)
from workers.sandbox.footprint import Footprint
from workers.sandbox.host import Host
from workers.sandbox.inside.figures import MAX_FIGURES, is_figure
from workers.sandbox.interpreter import Interpreter
from workers.sandbox.link import Message
from workers.sandbox.output import ERROR_CHARACTERS, tidy
from workers.sandbox.watchdog import Clock

_LOST = (
    "The session was ended because {}. Its variables and the files that it wrote are lost. "
    "The next cell starts a fresh session with the task's files."
)


@dataclass(frozen=True)
class _Entry:
    """What it takes to run a cell again, and to check the result."""

    code: str
    seconds: float
    seed: int | None
    calls: Calls
    result: tuple[str, str | None] = ("", None)


class Session:
    """Has no process until its first cell. If that is lost through our fault, the cells are replayed."""

    def __init__(
        self,
        host: Host,
        files: Mapping[str, Path],
        seed: int,
        run: str | None,
        parent: "Session | None" = None,
    ) -> None:
        if outside := [name for name in files if not folders.is_inside(PurePath(name))]:
            raise SandboxError(f"The data file {outside[0]!r} would lie outside the session's folder.")
        self._host, self._files, self._seed = host, dict(files), seed
        self._seeded = self._closed = False
        self._history: list[_Entry] = []
        self._interpreter: Interpreter | None = None
        self._lock = asyncio.Lock()
        with _our_failures():
            sizes = {name: path.stat().st_size for name, path in files.items()}
        self._file_bytes, self._is_branch = sum(sizes.values()), parent is not None
        shared = sum(
            size for name, size in sizes.items() if host.shares_files and folders.shareable(name, size)
        )
        self.footprint: Footprint = parent.footprint if parent else Footprint(run, self._file_bytes - shared)
        """That of the whole episode, whose branches end before it does."""
        self._memory_kills = 0
        if not parent:
            host.capacity.open(self.footprint)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        crowded = isinstance(error, NoRoom) and self._host.capacity.gives_way(self.footprint)
        await self.close()
        if crowded:
            raise Crowded(str(error)) from None

    async def folder(self) -> Path | None:
        """Where its cells have left their files. None before the first, or if the last lost the session."""
        async with self._lock:
            return (await self._ready()).folder if self._history else None

    async def close(self) -> None:
        self._closed = True
        try:
            await self._discard()
        finally:
            if not self._is_branch:
                self._host.capacity.close(self.footprint)

    async def run(self, code: str, seconds: float, tools: Mapping[str, Tool] | None = None) -> Cell:
        """Run a cell with `seconds` of CPU time. If this is cancelled, it is as if the cell had never run."""
        async with self._lock:
            interpreter = await self._ready()
            code = code.encode(errors="replace").decode()
            entry = _Entry(code, seconds, None if self._seeded else self._seed, Calls(tools or {}))
            cell = await self._execute(interpreter, entry)
            self._seeded = self._interpreter is not None
            if self._interpreter:
                self._history.append(replace(entry, result=(cell.output, cell.error)))
            else:
                self._history.clear()
            return cell

    async def read_file(self, name: str, limit: int) -> bytes:
        """The first `limit` bytes of a regular file in the session's folder, or FileNotFoundError."""
        # A tool calls this while its cell holds the lock.
        if not (interpreter := self._interpreter) or not interpreter.alive:
            async with self._lock:
                interpreter = await self._ready()
        path = PurePath(name)
        if path.is_relative_to(interpreter.forks.active_folder):
            path = path.relative_to(interpreter.forks.active_folder)
        return folders.read(interpreter.folder, path, limit)

    async def branch(self) -> "Session":
        """A copy of the variables, the generators and the folder."""
        async with self._lock:
            self._require_open()
            branch = Session(self._host, self._files, self._seed, None, self)
            branch._memory_kills = self._memory_kills
            branch._history = list(self._history)
            branch._seeded = self._seeded
            try:
                if self._history and self._host.fork:
                    await self._fork_into(branch)
            except BaseException:
                await branch.close()
                raise
            return branch

    async def _fork_into(self, branch: "Session") -> None:
        """Where a fork is unsafe or fails, the branch's first use replays the cells."""
        interpreter = await self._ready()
        try:
            with suppress(OSError, RecursionError, psutil.Error, SandboxError):
                if interpreter.can_fork():
                    branch._interpreter = await interpreter.branch()
        finally:
            if not interpreter.alive:
                self._interpreter = None

    async def _ready(self) -> Interpreter:
        self._require_open()
        if self._interpreter and self._interpreter.has_died():
            await self._discard()
            if self._host.capacity.machine.memory_kills() > self._memory_kills:
                raise OutOfMemory
            raise SandboxError(
                "A session was killed from outside between two cells, or its fork server died."
            )
        if self._interpreter:
            return self._interpreter
        await self._host.capacity.admit(self.footprint)
        self._require_open()
        self._memory_kills = self._host.capacity.machine.memory_kills()
        with _our_failures():
            limits = self._host.limits(self._file_bytes)
            self._interpreter = interpreter = await Interpreter.start(
                self._host, self._files, limits, self.footprint
            )
        if self._closed:
            await self._discard()
            self._require_open()
        for number, entry in enumerate(self._history, start=1):
            again = replace(entry, seconds=2 * entry.seconds + 1, calls=entry.calls.again())
            cell = await self._execute(interpreter, again)
            if (cell.output, cell.error) != entry.result:
                await self._discard()
                raise ReplayMismatch(f"Cell {number} printed something else when it was replayed.")
        return interpreter

    async def _execute(self, interpreter: Interpreter, entry: _Entry) -> Cell:
        link, folder = interpreter.link, interpreter.forks.active_folder
        clock = Clock(entry.seconds, interpreter.cpu)
        try:
            link.send(code=entry.code, seed=entry.seed, tools=list(entry.calls.tools))
            while True:
                with _our_failures():
                    message = await interpreter.reply(clock)
                if "tool" not in message:
                    break
                link.send(**await entry.calls.answer(message))
            cell = _finished(message, folder)
        except SessionLost as loss:
            await self._discard()
            self._require_open()
            cell = Cell(error=_LOST.format(loss), lost=str(loss), timed_out=isinstance(loss, OutOfTime))
        except BaseException:
            await self._discard()
            raise
        output, stderr = link.stdout.take(folder), link.stderr.take(folder)
        try:
            self._host.capacity.check_disk(output, stderr, cell.error or "")
        except NoRoom:
            await self._discard()
            raise
        return replace(cell, output=output, stderr=stderr, seconds=round(clock.seconds, 3))

    async def _discard(self) -> None:
        interpreter, self._interpreter = self._interpreter, None
        if interpreter:
            await interpreter.kill()

    def _require_open(self) -> None:
        if self._closed:
            raise SandboxError("The session has been closed.")


def _finished(message: Message, folder: Path) -> Cell:
    """Agent code can write to the channel, so nothing in a message is taken on trust."""
    try:
        figures = [base64.b64decode(figure) for figure in message["figures"][:MAX_FIGURES]]
        error = message["error"]
    except (KeyError, TypeError, ValueError):
        raise SessionLost("it wrote to its link to the worker") from None
    return Cell(
        error=None if error is None else tidy(str(error), folder, ERROR_CHARACTERS),
        figures=tuple(filter(is_figure, figures)),
    )


@contextmanager
def _our_failures() -> Iterator[None]:
    try:
        yield
    except (OSError, psutil.Error) as error:
        kind = NoRoom if getattr(error, "errno", None) in (errno.ENOSPC, errno.ENOMEM) else SandboxError
        raise kind(f"The sandbox failed on this machine: {str(error) or 'a timeout'}") from error
