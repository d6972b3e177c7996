"""Run folders for the report and the downloads. `gradeq export` writes them, in a process of its own."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

from common.errors import GradeqError
from gradeq.dashboard.access import Refusal
from gradeq.dashboard.commands import output_of
from gradeq.dashboard.poller import Poller

FILES = {
    "report.html": "text/html",
    "results.csv": "text/csv",
    "summary.json": "application/json",
    "episodes.jsonl": "application/x-ndjson",
    "labels.jsonl": "application/x-ndjson",
    "folder.zip": "application/zip",
}
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"
)
_LONGEST_SECONDS = 1800
_KEPT = 3


class Exports:
    def __init__(self, poller: Poller, scratch: Path) -> None:
        self._poller, self._scratch = poller, scratch
        self._made: dict[str, tuple[str, Path]] = {}
        self._turn = asyncio.Lock()

    async def open(self, name: str, file: str) -> BinaryIO:
        """As the run stands now. The file stays readable even if a later export removes its folder."""
        async with self._turn:
            folder = await self._folder(name)
            path = folder / file if file == "folder.zip" else folder / name / file
            if file == "folder.zip" and not path.exists():
                await asyncio.to_thread(shutil.make_archive, str(folder / "folder"), "zip", folder, name)
            if not path.exists():
                raise Refusal(404, f"Run {name} has no {file} yet.")
            return path.open("rb")

    async def _folder(self, name: str) -> Path:
        version = await self._poller.version((await self._poller.run(name, exact=True))[1])
        if name in self._made and self._made[name][0] == version:
            return self._made[name][1]
        if name in self._made or len(self._made) >= _KEPT:
            _, old = self._made.pop(name if name in self._made else next(iter(self._made)))
            await asyncio.to_thread(shutil.rmtree, old)
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        await self._export(name, folder / name)
        self._made[name] = version, folder
        return folder

    async def _export(self, name: str, out: Path) -> None:
        try:
            async with asyncio.timeout(_LONGEST_SECONDS):
                async for _ in output_of("export", name, "--store-only", "--out", str(out)):
                    pass
        except TimeoutError:
            raise GradeqError(f"`gradeq export {name}` took too long.") from None
        except GradeqError as error:
            raise GradeqError(f"`gradeq export {name}` failed: {error}") from None


EXPORTS = web.AppKey("exports", Exports)
