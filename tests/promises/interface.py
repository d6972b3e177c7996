"""What programs can rely on: commands, flags, settings, routes, fields and the Python API.

Each part is a sorted list of names, so that a release may add to it.
"""

import csv
import inspect
import json
import re

import typer

import gradeq
from common.records.episodes import Episode
from common.records.labels import Audit, Label
from common.records.runs import Run
from common.records.settings import WorkerSettings
from common.records.status import ClusterStatus
from common.records.summaries import Summary
from common.records.tasks import Task
from docs.generate import inputs
from gradeq.cli import app
from gradeq.dashboard.routes import TABLES
from gradeq.exports import frames
from gradeq.folders.run_folder import RunFolder
from gradeq.runner.rewards import Rewards
from tests.support.dashboard import start_dashboard, succeed

RECORDS = (Run, Task, Episode, Label, Audit, Summary, ClusterStatus, WorkerSettings, Rewards)
PRINTING_JSON = (
    "status",
    "show finished 1",
    "search finished mean --task 0",
    "compare finished:agent+nudge-b finished:agent+nudge-off --fail-if-worse 0.02",
    "history finished",
)
_PASSING = re.compile(r"\.(limits|workers|notes)\[\]")
"""A status lists these only for a while. `ClusterStatus` has their fields."""


def interface(*run_folders):
    """The folders' reports show the fields of the derived files."""
    routes = {f"{route.method} {route.path}": route for table in TABLES for route in table}
    parts = {
        "commands": commands(typer.main.get_command(app), "gradeq"),
        "routes": routes,
        "requests": (
            f"{name} {field.partition('.')[2]}"
            for name, route in routes.items()
            for kind in inputs(route)
            for field in schema_paths(kind)
        ),
        "fields": (field for record in RECORDS for field in schema_paths(record)),
        "summary.json": (
            path for it in run_folders for path in json_paths(json.loads((it / "summary.json").read_text()))
        ),
        "results.csv": (column for folder in run_folders for column in columns(folder / "results.csv")),
        "python": (name for folder in run_folders for name in python_api(RunFolder(folder))),
    }
    return {part: sorted(set(names)) for part, names in parts.items()}


def answers(workspace):
    """The fields that commands and routes give for the runs of the fixtures, which are in the store."""
    url, run = start_dashboard(workspace), "/api/runs/finished"
    found = {}
    for words in PRINTING_JSON:
        printed = workspace(*words.split(), "--json", expect=None).stdout
        found[f"gradeq {words.split()[0]}"] = json.JSONDecoder().raw_decode(printed)[0]
    for path in ("/api/status", "/api/runs", "/healthz"):
        found[path] = succeed(url + path)
    for path in ("", "/episodes", "/episodes/1:agent+nudge-b:0", "/calibration", "/labels", "/links"):
        found[run + path] = succeed(url + run + path)
    for link in found[f"{run}/links"]["links"]:
        found[f"/api/review for {link['scope']}"] = succeed(f"{url}/api/review/{link['secret']}")
    found["POST links"] = link = succeed(f"{url}{run}/links", {"reviewer": "new", "by": "model"})
    review = f"{url}/api/review/{link['secret']}"
    item = f"{review}/items/{succeed(review)['next']}"
    found["POST item"] = succeed(item, {"correct": True})
    # Which episode comes first is chance, so what depends on the episode is left out.
    found["GET item"] = dict.fromkeys(succeed(item))
    found["POST undo"] = succeed(f"{review}/undo", {})
    found["POST audits"] = succeed(f"{url}{run}/audits", {"size": 8})
    found["POST grade"] = succeed(
        f"{url}/api/grade", {"question": "Share?", "truth": "0.2", "response": "20%"}
    )
    found["POST pause"] = succeed(f"{url}/api/runs/unfinished/pause", {})
    paths = (f"{name} {path}" for name, answer in found.items() for path in json_paths(answer))
    return {
        "answers": sorted({path for path in paths if not _PASSING.search(path)}),
        "metrics": sorted(re.findall(r"^# TYPE (.*)", succeed(f"{url}/metrics"), re.MULTILINE)),
    }


def columns(file):
    with file.open(encoding="utf-8-sig") as sheet:
        return next(csv.reader(sheet))


def python_api(folder):
    """Keywords that a function passes on are the flags of its command."""
    for name in gradeq.__all__:
        if inspect.isclass(public := getattr(gradeq, name)):
            yield from (f"{name} is {base.__name__}" for base in public.__bases__)
        else:
            yield from parameters(public)
    tables = frames.results(folder) | {"steps": frames.steps(folder)}
    yield from (f"Run.{name}" for name in dir(gradeq.Run(tables)) if not name.startswith("_"))
    for name in ("episodes", "tasks", "steps"):
        yield from (f"Run.{name}[{column}]" for column in tables[name]["columns"])


def parameters(function):
    """Each way in which an argument can be given, or left out."""
    for place, it in enumerate(inspect.signature(function).parameters.values()):
        ways = {
            f"{it.name} at {place}": it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD),
            f"{it.name}=": it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY),
            f"{it.name}={it.default!r}": it.default is not it.empty,
            "*": it.kind is it.VAR_POSITIONAL,
            "**": it.kind is it.VAR_KEYWORD,
        }
        yield from (f"{function.__name__}({way})" for way, works in ways.items() if works)


def commands(command, name):
    yield name
    for parameter in command.params:
        if parameter.param_type_name == "option" and not parameter.hidden:
            yield from (f"{name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}")


def schema_paths(record):
    schema = record.model_json_schema(mode="serialization")

    def walk(node, path):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        yield from (f"{path}={value}" for value in node.get("enum", ()))
        for name, child in node.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from walk(child, f"{path}.{name}")
        for child in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
            if isinstance(child, dict):
                yield from walk(child, path)

    return walk(schema, record.__name__)


def json_paths(value, path=""):
    if isinstance(value, dict):
        for name, child in value.items():
            yield f"{path}.{name}"
            yield from json_paths(child, f"{path}.{name}")
    elif isinstance(value, list):
        for child in value:
            yield from json_paths(child, f"{path}[]")
