"""The files that are derived from a run folder: results.csv, summary.json and report.html."""

import csv
import io
from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader

from common.episodes import Usage, total_usage
from gradeq.folder import RunFolder, replacing
from gradeq.stats.intervals import clustered_mean


def write_report(folder: RunFolder) -> dict[str, Any]:
    groups = {task.id: task.group for task in folder.tasks()}
    episodes = [episode.replace(steps=()) for episode in folder.episodes()]
    variants = []
    for variant in folder.run.variants:
        own = [episode for episode in episodes if episode.variant == variant.name]
        scores = defaultdict(list)
        for episode in own:
            if episode.status == "graded" and episode.correct is not None:
                scores[episode.task_id].append(episode.correct)
        means = [fmean(each) for each in scores.values()]
        estimate = clustered_mean(means, [groups[task] for task in scores]) if means else (None,) * 4
        usage: Usage = total_usage(usage for episode in own for usage in episode.usage.values())
        variants.append(
            {
                "name": variant.name,
                "episodes": len(own),
                **dict(zip(("accuracy", "se", "ci_low", "ci_high"), estimate, strict=True)),
                "statuses": dict(Counter(episode.status for episode in own)),
                "outcomes": dict(Counter(episode.outcome for episode in own if episode.outcome)),
                "tokens": usage.total,
                "cost": usage.cost,
            }
        )
    summary = {"run": folder.run.name, "variants": variants}
    columns = ("id", "task_id", "variant", "repeat", "status", "outcome", "correct")
    sheet = io.StringIO()
    csv.writer(sheet).writerows([columns, *([getattr(each, name) for name in columns] for each in episodes)])
    page = Environment(loader=PackageLoader("gradeq.report"), autoescape=True).get_template("report.html")
    for name, content in {
        "results.csv": sheet.getvalue().encode(),
        "summary.json": orjson.dumps(summary, option=orjson.OPT_INDENT_2),
        "report.html": page.render(summary).encode(),
    }.items():
        with replacing(folder.path / name) as stream:
            stream.write(content)
    return summary
