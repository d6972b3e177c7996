"""One table of routes a topic. A new module's table goes into TABLES.

The first paragraph of an API route's docstring is its entry in the manual: see `make reference`.
"""

from gradeq.dashboard.routes import (
    analysis,
    audit,
    compare,
    controls,
    episodes,
    grade,
    metrics,
    overview,
    review,
    reward,
    runs,
    site,
)

TABLES = [
    module.routes
    for module in (
        site,
        overview,
        metrics,
        runs,
        analysis,
        compare,
        controls,
        episodes,
        audit,
        review,
        grade,
        reward,
    )
]
