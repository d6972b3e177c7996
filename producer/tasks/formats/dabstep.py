"""DABStep's guidelines give the form of an answer. Its tasks name no files, and most answers are withheld."""

import re
from functools import lru_cache
from typing import ClassVar

from common.records.tasks import TaskType
from producer.tables.rows import Row
from producer.tasks.data_files import DataFiles, base_name
from producer.tasks.formats.base import Columns, Format, Source
from producer.tasks.rows import with_instruction


class DABStep(Format):
    columns: ClassVar[Columns] = {"guidelines": ()}

    def standardise(self, row: Row, source: Source) -> Row:
        if "guidelines" not in row.cells:
            return row
        if source.data and "files" not in row.cells:
            row = row.having(
                shared_files=_shared_files(source.data, source.table.path.name, source.data_given)
            )
        return with_instruction(row, "guidelines").having(assumed_type=_type(row), truth_optional=True)


def _type(row: Row) -> TaskType:
    if re.search(r"\blist\b", row.text("guidelines"), re.IGNORECASE):
        return "list"
    asks_number = re.search(r"\bbe (just |only )?an? (number|integer)\b", row.text("guidelines"))
    return "numerical" if asks_number or row.is_filled(row.truth_column) else "text"


@lru_cache(maxsize=1)
def _shared_files(data: DataFiles, task_file: str, data_given: bool) -> tuple[str, ...]:
    """The folder `context`, or else the one given as --data."""
    entries = [entry for entry in data.entries if "context" in entry.split("/")[:-1]]
    if data_given and not entries:
        # Other splits of the benchmark may lie there too, with their answers.
        entries = [
            each for each in data.entries if base_name(each) != task_file and not each.endswith(".jsonl")
        ]
        top = min((entry.count("/") for entry in entries), default=0)
        entries = [entry for entry in entries if entry.count("/") == top]
    return tuple(entries) or ("the folder `context`",)
