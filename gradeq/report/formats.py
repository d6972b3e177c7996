"""How numbers are written: by filters in templates, and by patterns such as `{accuracy:pct} ± {se:pts}`."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from string import Formatter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from common.wording import counted, dollars, short_names, shorten, unstated_choices
from gradeq.analysis.rows import TITLES
from gradeq.report.terms import MEANINGS

BLANK = "–"
_NAME_LENGTH = 36
"""What one line of a phone holds."""
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def percent(share: float, places: int = 1) -> str:
    """Only none and all are written as 0% and 100%."""
    step = 10.0**-places
    if 1e-9 < share < step / 200:
        return f"<{step:.{places}f}%"
    if 1 - step / 200 <= share < 1 - 1e-9:
        return f">{100 - step:.{places}f}%"
    return f"{100 * share:.{places}f}%"


def one_line(value: object) -> str:
    """Text from a run on one line, with nothing that a terminal or a table would act on."""
    return _UNPRINTABLE.sub(" ", str(value))


def shortened(names: Iterable[str]) -> dict[str, str]:
    """The same for the same names, so that a variant reads alike on every page and in every plot."""
    return short_names(names, _NAME_LENGTH)


FORMATS: dict[str, Callable[[Any], str]] = {
    "": one_line,
    "n": lambda count: f"{count:,}",
    "about": lambda mean: f"{mean:,.0f}",
    "pct": percent,
    "pct0": lambda share: percent(share, 0),
    "pct2": lambda share: percent(share, 2),
    "score": lambda score: f"{round(score, 3):g}",
    "pts": lambda share: f"{100 * share:.1f}",
    "signed": lambda share: f"{100 * share:+z.1f}".replace("-", "−").replace("+0.0", "0.0"),
    "num": lambda value: f"{value:z.2f}".replace("-", "−"),
    "var": lambda value: f"{value:.3f}",
    "p": lambda p: "<0.001" if p < 0.001 else f"{p:.3f}",
    "p_is": lambda p: "p < 0.001" if p < 0.001 else f"p = {p:.3f}",
    "usd": dollars,
    "day": lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}",
    "s": lambda seconds: f"{seconds:,.1f} s",
    "words": lambda name: one_line(name).replace("_", " "),
    "brief": lambda text: shorten(one_line(text), 60),
    "list": lambda names: one_line(", ".join(names)).replace("_", " ") or BLANK,
    "tasks": lambda examples: ", ".join(one_line(each["task_id"]) for each in examples),
    "labellers": lambda by: "people" if by == "person" else "models",
    "grader": lambda name: TITLES.get(name) or one_line(name),
}


class _Blank(Exception):
    pass


class _Cells(Formatter):
    def get_field(self, field_name: str, args: Any, kwargs: Mapping[str, Any]) -> tuple[Any, str]:
        value: Any = kwargs
        for key in field_name.split("."):
            if (value := value.get(key)) is None:
                raise _Blank
        return value, field_name

    def format_field(self, value: Any, format_spec: str) -> str:
        return FORMATS[format_spec](value)


def fill(pattern: str, row: Mapping[str, Any]) -> str:
    """A dash if any of the pattern's values is missing."""
    try:
        return _Cells().vformat(pattern, (), row)
    except _Blank:
        return BLANK


def html_templates(package: str, formats: Mapping[str, Callable[[Any], str]]) -> Environment:
    """The package's `templates/`. Each format becomes a filter, unless Jinja has one of that name."""
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters = {**formats, "count_of": counted, **templates.filters}
    templates.globals |= {"meanings": MEANINGS, "unstated_choices": unstated_choices}
    return templates
