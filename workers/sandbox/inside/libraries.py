"""The analysis libraries: which are there, their settings, their generators, and their warm-up."""

from __future__ import annotations

import importlib
import importlib.metadata
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from . import kernel
from .figures import gallery
from .parallel import managers, memory, processes

# fmt: off
_DISTRIBUTIONS = (
    "pandas", "numpy", "scipy", "statsmodels", "scikit-learn", "matplotlib", "networkx",
    "dowhy", "econml", "causal-learn", "causalml", "linearmodels", "doubleml", "pgmpy",
    "seaborn", "polars", "pyarrow", "duckdb", "openpyxl", "xlrd", "tabulate", "sympy", "lifelines",
    "pingouin", "pymc", "xgboost", "lightgbm", "catboost", "torch",
)
# fmt: on

# Each runs once in the fork server, so that sessions find the lazy imports done and the caches filled.
# One that fails, as for a missing library, is skipped.
_EXERCISES = (
    """
import io, numpy as np, pandas as pd
rows = "".join(f"{i % 7 / 3},{i % 5},{i % 2},{'abc'[i % 3]}\\n" for i in range(40))
for _ in range(10):
    table = pd.read_csv(io.StringIO("x,y,t,g\\n" + rows))
    repr(table.head()), repr(table["x"].mean())
repr(table.describe(include="all")), repr(table.groupby("g")["x"].agg(["mean", "std"]))
repr(pd.crosstab(table.g, table.t, margins=True)), repr(table.g.value_counts()), table.info(buf=io.StringIO())
table.query("x > 1").merge(table, on="g"), table.g.str.contains("a"), pd.get_dummies(table), table.to_csv()
pd.to_datetime(["2020-01-01"]), np.linalg.inv(np.eye(3) @ np.eye(3)), np.percentile(table.x, 50)
""",
    "from scipy import optimize, spatial, stats; stats.ttest_ind(table.x, table.y), stats.norm.ppf(0.9)",
    """
import statsmodels.api as sm, statsmodels.formula.api as smf, statsmodels.stats.api
str(smf.ols("y ~ x + C(g)", table).fit(cov_type="HC1").summary())
str(sm.Logit(table.t, sm.add_constant(table[["x"]])).fit(disp=0).summary())
""",
    """
from sklearn import ensemble, linear_model, metrics, model_selection, neighbors, pipeline, preprocessing
for model in linear_model.LinearRegression, linear_model.LogisticRegression, neighbors.KNeighborsRegressor:
    model().fit(table[["x", "y"]], table.t).predict(table[["x", "y"]])
neighbors.NearestNeighbors(algorithm="brute").fit(np.eye(9)).kneighbors(np.eye(9))
""",
    """
import matplotlib.pyplot as plt
table.x.plot.hist(legend=True, title="x"), plt.scatter(table.x, table.y), plt.tight_layout(), plt.show()
""",
    "import networkx",
    "import seaborn",
)


def versions() -> dict[str, str]:
    found = {}
    for name in _DISTRIBUTIONS:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


@contextmanager
def pyarrow_deferred() -> Iterator[None]:
    """pandas loads pyarrow if it can, and then stores and prints text another way.

    gradeq installs pyarrow only to read files, which pandas can do by importing it later. A Python without
    gradeq is left as its owner made it.

    Loading it at once would also add 38 MB to the fork server. The price is that pandas refuses Arrow-backed
    columns. fastparquet is no way out: it is retired, and misreads nested columns and categories.
    """
    if not any(importlib.metadata.distributions(name="gradeq")):
        yield
        return
    finders: list[Any] = sys.meta_path
    finders[finders.index(PathFinder)] = _WithoutPyarrow
    yield
    finders[finders.index(_WithoutPyarrow)] = PathFinder
    if compatibility := sys.modules.get("pandas.compat"):
        # Before 3.1, pandas takes a missing pyarrow for an old one, and its patch for those then fails.
        vars(compatibility)["pa_version_under14p1"] = False


class _WithoutPyarrow(PathFinder):
    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
        return None if fullname == "pyarrow" else super().find_spec(fullname, path, target)


def configure() -> None:
    vars(warnings)["formatwarning"] = _short_warning
    if kernel.LINUX:
        for part in (processes, memory, managers):
            part.install()
    _optional("numpy.random")
    if thread_pools := _optional("threadpoolctl"):
        # scikit-learn calls it, and a branch cannot read its own /proc/self/maps. It knows another way.
        thread_pools._HAS_PROCFS = False
    if pandas := _optional("pandas"):
        pandas.set_option("display.width", 200, "display.max_columns", 60, "display.max_colwidth", 100)
    if pyplot := _optional("matplotlib.pyplot"):
        gallery.install(pyplot)
        warnings.filterwarnings("ignore", message=".*non-interactive.*")


def warm_up() -> None:
    configure()
    variables: dict[str, Any] = {}
    for exercise in _EXERCISES:
        with suppress(Exception):
            exec(exercise, variables)
    gallery.finish()
    # matplotlib holds its fonts open, and forks would share the position in each file.
    with suppress(KeyError, AttributeError):
        sys.modules["matplotlib.font_manager"]._get_font.cache_clear()


def _optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception:
        return None


def _short_warning(message: object, category: type, filename: str, lineno: int, line: object = None) -> str:
    return f"{Path(filename).name}:{lineno}: {category.__name__}: {message}\n"
