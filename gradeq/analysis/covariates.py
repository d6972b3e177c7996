"""The paper's four task covariates, which its task files do not hold.

- `variable_type` is of the columns that the question names, or else of all. A numeric column with over five
  distinct values is `continuous`, any other is `categorical`, and both kinds together are `mixed`.
- `data_dimensions` goes by rows times columns, over all the files.
- `analysis_type` is the first of `causal`, `predictive` and `inferential` whose words the question holds.
- `modelling` is `yes` for a causal or predictive question, and for one that speaks of a model.
"""

import re
from collections.abc import Sequence

from common.records.tasks import Column, Task

_FEW_VALUES = 5
_SIZES = ((1_000, "small"), (100_000, "medium"))
_WORD = re.compile(r"[^\W_]+")


def _any_of(*stems: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(stems)})")


_CAUSAL = _any_of(
    r"caus(?:e|al|ing|ation)",
    r"(?:treatment|direct|indirect) effect",
    r"confound|counterfactual|propensity|instrument|discontinuit|synthetic control",
    r"difference.in.difference",
)
_PREDICTIVE = _any_of(r"predict|forecast|classif|regress|slope|intercept|least.squares|r.squared|residual")
_INFERENTIAL = _any_of(
    r"p.value|hypothes|significan|confidence|credible|posterior|standard error|margin of error",
    r"(?:test|t|z|f).(?:statistic|score)|[tzf].test|chi.squar|anova|degrees of freedom",
)
_MODEL = _any_of(r"model|fit(?:s|ted|ting)?\b|cluster|anova")
_ANALYSES = (("causal", _CAUSAL), ("predictive", _PREDICTIVE), ("inferential", _INFERENTIAL))


def covariates(task: Task) -> dict[str, str]:
    """Those of the data are left out where no file was profiled. The task file has the last word."""
    question = task.question.lower()
    analysis = next((name for name, words in _ANALYSES if words.search(question)), "descriptive")
    modelled = analysis in ("causal", "predictive") or _MODEL.search(question)
    found = {"analysis_type": analysis, "modelling": "yes" if modelled else "no"}
    profiles = [table for file in task.files if file.profile for table in file.profile.tables]
    if columns := [column for profile in profiles for column in profile.columns]:
        cells = sum(profile.rows * profile.width for profile in profiles)
        found["data_dimensions"] = next((name for limit, name in _SIZES if cells < limit), "large")
        found["variable_type"] = _variable_type(_named(columns, question) or columns)
    return found | task.covariates


def _named(columns: Sequence[Column], question: str) -> list[Column]:
    """A name of one letter would be found in any question."""
    words = _spaced(question)
    return [column for column in columns if len(name := _spaced(column.name)) > 3 and name in words]


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _variable_type(columns: Sequence[Column]) -> str:
    kinds = {
        "continuous" if each.numeric and each.distinct > _FEW_VALUES else "categorical" for each in columns
    }
    return kinds.pop() if len(kinds) == 1 else "mixed"
