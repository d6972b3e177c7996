"""The tables and plots that a page's templates ask for, in the page and as files."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment
from markupsafe import Markup

from gradeq.report import plots
from gradeq.report.svg import to_svg
from gradeq.report.tables import make_table

_ROWS = 40
"""The most that the page shows of a table, so that it stays small."""
_CHARACTER, _PADDING, _PROSE_WIDTH = 0.52, 1.1, 9
"""In rem, as report.css sets them."""

Link = Callable[..., str | None]
"""Given a task, an episode or both, and perhaps a step, the address of its transcript."""


class Cell(NamedTuple):
    text: str
    links: Sequence[tuple[str, str]] = ()
    """Texts with their addresses, which stand in the place of its own."""
    whole: str | None = None
    """The name that it shortens."""
    incomplete: bool = False

    @property
    def has_words(self) -> bool:
        """A number has none, though it may have an exponent. It never wraps, which would cut it."""
        return sum(map(str.isalpha, self.text)) > 1


class Column(NamedTuple):
    heading: str
    numeric: bool
    wraps: bool
    width: float
    """A guess at the least that it needs, in rem. A table with less room stacks each row's cells."""


class Figures:
    """For `{% call table(…) %}How to read it.{% endcall %}`, and `plot` likewise."""

    def __init__(self, templates: Environment, source: str, link: Link, short: Mapping[str, str]) -> None:
        """`source` has what a long table leaves out, and `short` the variants' names as the page has them."""
        self._templates, self._source, self._link, self._short = templates, source, link, short
        self.files: dict[str, str] = {}

    def table(
        self,
        title: str,
        rows: Sequence[Mapping[str, Any]],
        columns: Mapping[str, str],
        caller: Callable[[], str],
        file: str | None = None,
        total: int = 0,
        most: int = _ROWS,
        whole_names: bool = False,
    ) -> Markup:
        """`total` is the true length of a list that the summary has cut short. Files shorten no name."""
        if not rows:
            return Markup()
        table = make_table(title, columns, rows if file else rows[:most])
        if file:
            self.files |= {f"tables/{file}.md": table.markdown(), f"tables/{file}.tex": table.latex()}
        short = {} if whole_names else self._short
        cells = [
            [
                self._cell(text, columns[heading], row, short)
                for text, heading in zip(texts, table.headings, strict=True)
            ]
            for row, texts in zip(rows[:most], table.rows, strict=False)
        ]
        headings = (short.get(heading.strip(), heading) for heading in table.headings)
        return self._draw(
            "table.html",
            title=title,
            columns=list(map(_column, headings, table.numeric, zip(*cells, strict=True))),
            rows=cells,
            total=total or len(rows),
            note=caller(),
            source=f"tables/{file}.md" if file and len(rows) > most else self._source,
        )

    def _cell(self, text: str, pattern: str, row: Mapping[str, Any], short: Mapping[str, str]) -> Cell:
        """One that names tasks or an episode leads to the transcripts."""
        field = re.match(r"\{(\w+)|", pattern)
        links = []
        match field and field[1]:
            case "task_id":
                links = [(text, self._link(row.get("task_id"), row.get("episode")))]
            case "episode":
                links = [(text, self._link(None, row.get("episode"), row.get("step")))]
            case "examples":
                links = [(each["task_id"], self._link(**each)) for each in row["examples"]]
        shown = short.get(text, text)
        return Cell(
            shown,
            [(name, address) for name, address in links if address],
            text if shown != text else None,
            incomplete=pattern == "{accuracy:pct}" and bool(row.get("missing")),
        )

    def plot(self, title: str, draw: Callable[[], Any], file: str, caller: Callable[[], str]) -> Markup:
        height, elements = to_svg(draw, file)
        values = {"title": title, "width": plots.WIDTH, "height": height, "elements": Markup(elements)}
        self.files[f"plots/{file}.svg"] = self._draw("plot.svg", **values, alone=True)
        drawing = self._draw("plot.svg", **values, alone=False)
        return self._draw("figure.html", title=title, drawing=drawing, note=caller())

    def _draw(self, template: str, **values: object) -> Markup:
        return Markup(self._templates.get_template(template).render(values))


def _column(heading: str, numeric: bool, cells: Sequence[Cell]) -> Column:
    # A variant's name may be a heading, and a browser would not break it at these.
    heading = re.sub(r"(?<=\w[/+_])(?=\w)", "\u200b", heading)
    wraps = not numeric and any(
        _CHARACTER * len(cell.text) > _PROSE_WIDTH and cell.has_words for cell in cells
    )
    whole = ["(incomplete)" if it.incomplete else it.text for it in cells if not (wraps and it.has_words)]
    longest = max(map(len, (*re.split(r"[\s\u200b-]", heading), *whole)))
    return Column(heading, numeric, wraps, max(_CHARACTER * longest, _PROSE_WIDTH * wraps) + _PADDING)
