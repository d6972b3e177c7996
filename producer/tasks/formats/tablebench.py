"""TableBench's rows hold their own tables. Its scorer wants each kind of answer in a certain form."""

import csv
import io
from dataclasses import replace

from common.records.tasks import CATEGORY
from common.tablebench import CHARTS, chart_values, metric_for
from producer.problems import listed, quoted
from producer.tables.cells import as_text, structured
from producer.tables.rows import Row
from producer.tasks.formats.base import Format, Source, other_cells, without_others

_LAST_LINE = "The table is in `table.csv`. End your reply with a line that reads `Final Answer: ` and then"
_SHORT = "only the answer: numbers or names, with commas between several."
_FORMS = {
    "ImpactAnalysis": f"{_SHORT} An effect is `Positive impact`, `Negative impact` or `No clear impact`.",
    "TrendForecasting": f"{_SHORT} A trend is `Increasing trend`, `Decreasing trend` or `No clear trend`.",
    "CorrelationAnalysis": (
        "the strength, a comma and the coefficient to two places, as in `Weak negative correlation, -0.41`. "
        "Up to 0.3 in size it is `No correlation`, up to 0.7 it is weak, and above that it is strong."
    ),
    "CausalAnalysis": "your conclusion with its evidence, in one sentence.",
    "AnomalyDetection": "how many anomalies there are, and briefly what each is and why.",
    "DescriptiveAnalysis": "a few sentences on what the table and its columns hold, and what stands out.",
}
_CHART = (
    "Draw it with matplotlib, in one Python block that stands alone: it imports what it needs, reads "
    "`table.csv`, prints nothing and ends with `plt.show()`. Your last block is the one that is graded."
)
_OWN = ("qtype", "qsubtype", "chart_type", "table")


def is_tablebench(row: Row) -> bool:
    return len(other_cells(row, ("qtype", "qsubtype"))) == 2


class TableBench(Format):
    def standardise(self, row: Row, source: Source) -> Row:
        if not is_tablebench(row) or "table" not in (own := other_cells(row, _OWN)):
            return row
        qtype, qsubtype, chart = (as_text(own.get(name)) for name in _OWN[:3])
        metric, truth = metric_for(qtype, qsubtype), row.text(row.truth_column)
        if metric == "rouge" and not truth:
            raise row.error("the answer is empty. Fill it in, or delete the row.")
        if metric == "chart" and chart not in CHARTS:
            raise row.error(f"`chart_type` is {quoted(chart)}, not one of {listed(CHARTS, len(CHARTS))}.")
        if metric == "chart" and not chart_values(truth):
            raise row.error(f"a chart's answer should read `y_references = [1, 2]`, not {quoted(truth)}.")
        in_words = metric in ("chart", "rouge")
        row = row.reading("contents", "table", {"table.csv": _as_csv(row, own["table"])}).having(
            benchmark="TableBench",
            covariates={CATEGORY: qtype, "qsubtype": qsubtype}
            | ({"chart_type": chart} if metric == "chart" else {}),
            instructions=(_CHART if metric == "chart" else f"{_LAST_LINE} {_FORMS.get(qsubtype, _SHORT)}",),
            open_ended=in_words,
            assumed_type="text" if in_words else "list" if ", " in truth else "numerical",
        )
        # `instruction` is a whole prompt, with the table again. The answers write numbers the English way.
        return replace(without_others(row, (*_OWN, "instruction")), styles=lambda _: set(), semicolons=False)


def _as_csv(row: Row, table: object) -> bytes:
    match structured(table):
        case {"columns": [*columns], "data": [*lines]} if all(isinstance(line, list) for line in lines):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(
                [columns, *(line[: len(columns)] for line in lines)]
            )
            return text.getvalue().encode(errors="replace")
    raise row.error("`table` should hold `columns` and `data`, a list of rows.")
