"""DAEval's truths are pairs of name and value. They lie in a second file, named like the first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from common.errors import InputError
from producer.problems import quoted
from producer.tables.cells import as_text, structured
from producer.tables.rows import Row
from producer.tables.table import Table
from producer.tasks.formats.base import Columns, Format, Source
from producer.tasks.rows import with_instruction


class DAEval(Format):
    columns: ClassVar[Columns] = {"answer": ("common_answers",), "constraints": (), "format": ()}

    def recognises(self, source: Source) -> bool:
        first = next(iter(source.table), None)
        columns = set(first.cells if first else ())
        return {"id", "format"} <= columns and columns.isdisjoint(("answer", "guidelines"))

    def rows(self, source: Source) -> Iterator[Row]:
        table = source.table
        labels = table.path.with_name(table.path.name.replace("question", "label"))
        if labels == table.path or not labels.is_file():
            raise InputError(
                f"{table.path} has no answers, and no labels file lies beside it. "
                "Name the pair as DAEval does: da-dev-questions.jsonl and da-dev-labels.jsonl."
            )
        truths: dict[str, object] = {}
        columns = {column: table.columns[column] for column in ("id", "answer")}
        label_table = Table(labels, columns, required=("id", "answer"), encoding=table.encoding)
        for label in label_table:
            if truths.setdefault(label.key("id"), label.cells["answer"]) != label.cells["answer"]:
                raise label.error(f"the id {quoted(label.key('id'))} already has another answer. Keep one.")
        for row in table:
            if row.key("id") not in truths:
                raise row.error(f"{labels} has no answer for the id {quoted(row.key('id'))}.")
            answered = row.having(answer=truths[row.key("id")], truth_file=labels)
            yield replace(answered, warnings=row.warnings + label_table.warnings)

    def standardise(self, row: Row, source: Source) -> Row:
        pairs = structured(row.cells.get(row.truth_column))
        if (
            pairs
            and isinstance(pairs, list)
            and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs)
        ):
            row = row.having(parts=" ".join(f"@{as_text(name)}[{as_text(part)}]" for name, part in pairs))
        return with_instruction(with_instruction(row, "constraints"), "format")
