"""Settings from flags, the config file and the environment, in that order of precedence."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from common.errors import InputError, explain
from common.records.base import Record
from common.records.settings import OPENAI_URL, OPTIONS, EndpointSettings, RunSettings, WorkerSettings

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Config:
    name: str | None
    run: RunSettings
    worker: WorkerSettings
    worker_options: tuple[str, ...] = ()
    """The options that give another command the same `worker`, in any folder."""
    restart: tuple[str, ...] = ()
    """The arguments of the command that goes on with the run, where `resume` cannot."""


def load_config(file: Path | None, flags: Mapping[str, Any]) -> Config:
    """`flags` holds run and worker settings by name. One that is None or empty was not given."""
    run = _read(file) if file else {}
    worker, name = run.pop("worker", {}), run.pop("name", None)
    if file:
        _validate(RunSettings, run, f"{file}: ")
        _validate(WorkerSettings, worker, f"{file}: worker.")
        run = _anchored(run, file.parent)
    given = {field: value for field, value in flags.items() if value is not None and value != []}
    run |= _anchored({field: given[field] for field in given.keys() & RunSettings.model_fields}, Path())
    for table in run.get("models", {}).values():
        for rate in given.keys() & {"rpm", "tpm"}:
            table.pop(rate, None)
    worker |= {field: given[field] for field in given.keys() & WorkerSettings.model_fields}
    if "base_url" not in run and os.environ.get("OPENAI_BASE_URL"):
        run["base_url"] = os.environ["OPENAI_BASE_URL"]
    settings = _validate(RunSettings, run, "")
    name = given.get("name", name)
    own = _with_default_key(_validate(WorkerSettings, worker, ""), settings)
    for_workers = {field: given[field] for field in given if field in WorkerSettings.model_fields}
    options = tuple(_as_options({"config": file, "base_url": settings.base_url, **for_workers}))
    return Config(name and str(name), _with_agent_models(settings, own), own, options)


def _as_options(values: Mapping[str, object]) -> Iterator[str]:
    for name, value in values.items():
        if value:
            yield f"--{name.replace('_', '-')}"
        if value and value is not True:
            yield str(value.expanduser().absolute() if isinstance(value, Path) else value)


def _read(file: Path) -> dict[str, Any]:
    try:
        found = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config file {file}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{file} is not TOML in UTF-8: {error}") from None
    return {field.replace("-", "_"): value for field, value in found.items()}


def _validate(kind: type[R], fields: object, where: str) -> R:
    try:
        return kind.model_validate(fields, extra="forbid")
    except ValidationError as error:
        raise InputError(f"{where}{explain(error)}.") from None


def _anchored(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths made absolute, so that the run's own config.toml works from anywhere."""

    def absolute(given: Any) -> Any:
        if isinstance(given, list | tuple):
            return list(map(absolute, given))
        return os.path.abspath(folder / Path(given).expanduser())  # noqa: PTH100

    try:
        paths = {field: absolute(given) for field, given in fields.items() if given and OPTIONS[field].path}
    except RuntimeError:
        raise InputError("A path begins with the home folder of a user who does not exist.") from None
    if "tasks" in paths and not (tasks := Path(paths["tasks"])).suffix and not tasks.is_file():
        del paths["tasks"]  # The name of a benchmark.
    return fields | paths


def _with_agent_models(run: RunSettings, worker: WorkerSettings) -> RunSettings:
    """A worker can call only the models that the run holds."""
    mapped = [
        alias for name in run.agent if name in worker.agents for alias in worker.agents[name].models.values()
    ]
    return run.replace(agent_models=tuple(dict.fromkeys([*run.agent_models, *mapped]))) if mapped else run


def _with_default_key(worker: WorkerSettings, run: RunSettings) -> WorkerSettings:
    """OPENAI_API_KEY goes to the base URL that this process was given, and to no other."""
    base_url = run.base_url or OPENAI_URL
    if any(endpoint.base_url == base_url for endpoint in worker.endpoints):
        return worker
    scopes = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
    headers = {header: os.environ[name] for header, name in scopes.items() if os.environ.get(name)}
    default = EndpointSettings(base_url=base_url, key_env="OPENAI_API_KEY", headers=headers)
    return worker.replace(endpoints=(*worker.endpoints, default))
