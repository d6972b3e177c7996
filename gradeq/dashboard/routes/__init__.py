"""One table of routes a topic. A new module's table goes into TABLES."""

from gradeq.dashboard.routes import (
    audit,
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
    for module in (site, overview, metrics, runs, controls, episodes, audit, review, grade, reward)
]
