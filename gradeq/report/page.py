"""The pages that lay out figures: report.html, and the page of a history."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

from jinja2 import Environment

from gradeq.analysis.comparison import caveats
from gradeq.analysis.data import Json
from gradeq.analysis.sections import SECTIONS
from gradeq.report import plots
from gradeq.report.figures import Figures, Link
from gradeq.report.formats import FORMATS, html_templates, shortened
from gradeq.report.published import PUBLISHED
from gradeq.report.svg import DARK
from gradeq.report.terms import MEANINGS


def render(summary: Json, link: Link) -> dict[str, str]:
    """The content of each file, by its path in the run folder."""
    short = shortened(each["name"] for each in summary["variants"])
    page, files = render_page("report.html", "summary.json", link, short, s=summary, sections=SECTIONS)
    return files | {"report.html": page}


def render_page(
    template: str, source: str, link: Link, short: Mapping[str, str], **values: object
) -> tuple[str, dict[str, str]]:
    """The page, and its tables and plots as files. The arguments are those of `Figures`."""
    figures = Figures(_templates(), source, link, short)
    values |= {"table": figures.table, "plot": figures.plot, "link": link, "short": short}
    return _templates().get_template(template).render(values), figures.files


@cache
def _templates() -> Environment:
    templates = html_templates("gradeq.report", FORMATS)
    templates.add_extension("jinja2.ext.do")
    templates.filters |= {
        "date": _date,
        "caveats": caveats,
        "gather": _gather,
        "sign_in_words": _sign_in_words,
    }
    # A template only says what to plot. `to_svg` draws it, with the style in force.
    kinds = {
        kind.__name__: partial(partial, kind)
        for kind in (plots.intervals, plots.lines, plots.shares, plots.over_runs)
    }
    templates.globals |= {
        "plots": {**kinds, "points": plots.points},
        "dark": DARK,
        "published": PUBLISHED,
        "shortened": shortened,
        "zip": zip,
    }
    return templates


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


def _sign_in_words(sign: Json) -> str:
    if sign["kind"] == "exception":
        return f"Its code raised {sign['name']}"
    return MEANINGS.get(sign["kind"].replace(" ", "_"), {}).get(sign["name"], "None of these")


def _gather(variants: Sequence[Json], *path: str) -> list[Json]:
    """One list from the variants' own, each entry with its variant's name if there are several."""
    gathered = []
    for variant in variants:
        entries: Any = variant
        for key in path:
            entries = entries[key]
        gathered += [{"variant": variant["name"] if len(variants) > 1 else None, **each} for each in entries]
    return gathered
