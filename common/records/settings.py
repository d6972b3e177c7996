"""What a user can set: for a run (stored with it) and for a worker (never stored)."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from common.records.agents import AGENTS
from common.records.base import Record
from common.records.episodes import DEFAULT_RTOL, Protocol
from common.records.options import Option
from common.records.tasks import TaskType

OPENAI_URL = "https://api.openai.com/v1"


Nudge = Literal["a", "b", "off"]
KnowledgeMode = Literal["full", "core", "off"]
SearchMethod = Literal["beam", "dvts"]
Aggregate = Literal["mean", "min", "product", "last"]
"""How the scores of a line of steps become one."""


def _endpoint(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected a URL such as http://localhost:8000/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError(
            "the URL is stored with the run: put keys in [[worker.endpoints]], a query in `query`"
        )
    return url.rstrip("/")


def _several(value: object) -> object:
    return (value,) if isinstance(value, str | int | float) else value


def _one_or_several(value: object) -> object:
    """One stays a plain text, as it was stored before there could be several."""
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return distinct if len(distinct := tuple(dict.fromkeys(value))) > 1 else next(iter(distinct), None)
    return value


Url = Annotated[str, AfterValidator(_endpoint)]
Count = Annotated[int, Field(gt=0)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Temperature = Annotated[float, Field(ge=0, allow_inf_nan=False)]
T = TypeVar("T")
Several = Annotated[tuple[T, ...], BeforeValidator(_several)]
Branches = Annotated[int, Field(gt=0, le=256)]


class TokenPrices(Record):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class Price(TokenPrices):
    long_prompts: dict[int, TokenPrices] = Field(default_factory=dict)
    """The prices of a whole call whose prompt has more than so many tokens."""

    def cost(self, prompt: int, completion: int, cached: int = 0, written: int = 0) -> float:
        """`cached` and `written` are the parts of the prompt that were read from and put into the cache."""
        tier = max((start for start in self.long_prompts if prompt > start), default=None)
        each = self if tier is None else self.long_prompts[tier]
        parts = ((cached, each.cached_input), (written, each.cache_write))
        extra = sum(tokens * (price - each.input) for tokens, price in parts if price is not None)
        return (prompt * each.input + extra + completion * each.output) / 1e6


class ModelSettings(Record):
    """A `[models.ALIAS]` table."""

    id: str | None = None
    """The server's name for it. Default: the alias."""
    api: str = "chat"
    """The API to call: `chat` or `responses`."""
    stream: bool = True
    """Whether replies are streamed."""
    base_url: Url | None = None
    query: dict[str, str] = Field(default_factory=dict)
    """Added to each request's URL. It is stored, so put no key there."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Added to each request's body. It is stored too."""
    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, gt=0, le=1)
    max_tokens: Count | None = None
    reasoning_effort: str | None = None
    rpm: Amount | None = None
    tpm: Amount | None = None
    max_concurrency: Count | None = None
    """Calls in flight, over all workers."""
    price: Price | None = None
    """Dollars for a million `input`, `output`, `cached_input` and `cache_write` tokens. `long_prompts` maps
    prompt lengths to higher prices.

    An example is `{ input = 2, output = 8, long_prompts = { 200000 = { input = 4, output = 12 } } }`.
    """


_PATH = Option(path=True)
_KEPT = Option("keep")
_KEPT_PATH = Option("keep", path=True)
_DIMENSION = Option("union")
_FIXED = Option("refuse", in_name=True)
_GRADING = Option("refuse", changed_by=frozenset({"regrade"}), in_name=True)
_GRADER_PATH = Option(changed_by=_GRADING.changed_by, path=True)
_VERIFIER = Option("keep", changed_by=frozenset({"verify"}))
_LIMIT = Option("keep", changed_by=frozenset({"resume", "regrade", "verify", "explain"}))


class RunSettings(Record):
    """The options of `run` and `submit`, and the top level of a config file."""

    tasks: Annotated[str | None, _PATH] = None
    data: Annotated[str | None, _PATH] = None
    encoding: str | None = None
    column: Several[str] = ()
    """Each is COLUMN=NAME."""
    type: TaskType | None = None
    skip_missing: bool = False
    limit: Count | None = None
    sample: Count | None = None
    only: Annotated[Several[Annotated[str, Field(coerce_numbers_to_str=True)]], _DIMENSION] = ()
    """Each is a task's id, or several with commas between."""
    failed_in: Annotated[str | None, Option("keep", in_name=True)] = None

    model: Annotated[Several[str], _DIMENSION] = ()
    temperature: Annotated[Several[Temperature], _DIMENSION] = ()
    inspector_model: Annotated[str | None, Option("refuse")] = None
    judge_model: Annotated[str | None, _GRADING] = None
    verifier_model: Annotated[str | None, _VERIFIER] = None
    document_model: Annotated[str | None, _VERIFIER] = None
    """Answers the verifier's questions about files.

    Without it, the verifier's own model does.
    """
    base_url: Url | None = None
    models: Annotated[dict[str, ModelSettings], Option("union", _LIMIT.changed_by)] = Field(
        default_factory=dict
    )

    repeats: Annotated[Count, Option("max", frozenset({"import"}))] = Field(default=1, le=100_000)
    seed: Annotated[int, _FIXED] = Field(default=0, ge=0, lt=2**63)
    nudge: Annotated[Several[Nudge], _DIMENSION] = ()
    agent: Annotated[Several[str], _DIMENSION] = ()
    agent_models: Annotated[Several[str], _DIMENSION] = ()
    """Further models that gateway agents may call.

    Their `models` tables fill it in.
    """
    agent_version: Annotated[str | None, _FIXED] = Field(default=None, min_length=1, max_length=200)

    knowledge: Annotated[str | None, _KEPT_PATH] = None
    """A folder of described Python files."""
    knowledge_mode: Annotated[Several[KnowledgeMode], _DIMENSION] = ()
    embedding_model: Annotated[str | None, _KEPT] = None
    knowledge_threshold: Annotated[float, _KEPT] = Field(default=0.5, ge=-1, lt=1)

    search: Annotated[Several[Literal[SearchMethod, "off"]], _DIMENSION] = ()
    samples: Annotated[Several[Branches], _DIMENSION] = ()
    width: Annotated[Branches | None, _KEPT] = None
    aggregate: Annotated[Aggregate, _VERIFIER] = "mean"
    error_examples: Annotated[str | None, Option("keep", _VERIFIER.changed_by, path=True)] = None
    """A text file of the kinds of error that the verifier should look for."""

    protocol: Annotated[Protocol, _GRADING] = "blind"
    rtol: Annotated[float, _GRADING] = Field(default=DEFAULT_RTOL, ge=0, lt=1)
    llm_consistency: Annotated[bool, _GRADING] = False
    grader: Annotated[Several[str], _GRADER_PATH] = ()
    """Python files. `Run.graders` says what they held."""
    rubric: Annotated[str | None, _GRADER_PATH] = None

    timeout: Annotated[Amount, _FIXED] = 300
    count_model_time: Annotated[bool, _FIXED] = True
    max_steps: Annotated[Count, _FIXED] = 20
    max_repairs: Annotated[int, _FIXED] = Field(default=3, ge=0)
    """Repairs of failed code in a turn."""
    max_nudges: Annotated[int, _FIXED] = Field(default=2, ge=0)
    """Nudges in an episode."""
    prompts: Annotated[str | tuple[str, ...] | None, BeforeValidator(_one_or_several), _KEPT_PATH] = None

    rpm: Annotated[Amount | None, _LIMIT] = None
    tpm: Annotated[Amount | None, _LIMIT] = None
    max_cost: Annotated[Amount | None, _LIMIT] = None
    max_tokens_total: Annotated[Count | None, _LIMIT] = None

    @property
    def aliases(self) -> tuple[str | None, ...]:
        """The models that workers call, with None for a role that has none."""
        others = self.inspector_model, self.judge_model, self.verifier_model, self.document_model
        return *self.model, *self.agent_models, *others

    @property
    def prompt_folders(self) -> tuple[str, ...]:
        return (
            (self.prompts,) if self.prompts and isinstance(self.prompts, str) else tuple(self.prompts or ())
        )

    @property
    def own_graders(self) -> bool:
        return bool(self.grader or self.rubric)


OPTIONS = {
    name: next((each for each in field.metadata if isinstance(each, Option)), Option())
    for name, field in RunSettings.model_fields.items()
}


class EndpointSettings(Record):
    """A `[[worker.endpoints]]` table: which key and headers go to one base URL."""

    base_url: Url
    """The only URL that gets this key."""
    key_env: str | None = None
    """The variable that holds the key."""
    key_header: str | None = None
    """Its header, unless it is a bearer token."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Further headers."""


class AgentSettings(Record):
    """A `[worker.agents.NAME]` table: the program behind `--agent NAME`."""

    mode: Literal["protocol", "gateway"] = "protocol"
    """How it talks to gradeq.

    Under `protocol` it talks in lines of JSON. Under `gateway` it is an unchanged agent that calls OpenAI's
    APIs.
    """
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    """The program and its arguments. `python` is the sandbox's.

    An argument that names a file is made absolute and readable.
    """
    readable: tuple[Path, ...] = ()
    """Further paths that it may read. Name none that holds truths.

    Task files and run folders hold them. Its Python's environment needs no entry.
    """
    network: bool = False
    """Whether it may use the network. Its own calls escape the rates and caps."""
    env: dict[str, str] = Field(default_factory=dict)
    """Variables to set."""
    pass_env: tuple[str, ...] = ()
    """Variables to copy from the worker.

    It gets none of the worker's keys otherwise.
    """
    start_seconds: Amount = 30
    """Its time to start.

    It must say `ready`, or make its first call when it is tried.
    """
    models: dict[str, str] = Field(default_factory=dict)
    """Aliases for the models that a gateway agent names.

    Any other name gets the variant's model.
    """

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        if self.mode == "gateway" and (self.network or self.pass_env):
            raise ValueError("a gateway agent gets no network and no keys: remove `network` and `pass_env`")
        if self.mode != "gateway" and self.models:
            raise ValueError('`models` needs mode = "gateway"')
        return self


def _own_name(name: str) -> str:
    # `tools` was free in the first release, so a program of that name still comes before ours.
    if name in AGENTS and name != "tools":
        raise ValueError("a built-in agent has this name")
    return name


class SandboxSettings(Record):
    sandbox: Literal["confined", "none"] = "confined"
    python: Path | None = None
    session_memory_mb: Count = 4096
    """The most memory that a session may use."""
    session_disk_mb: Count = 1024
    """The most that a session may write."""
    hidden: tuple[Path, ...] = ()
    """Paths that agent code must not read.

    That holds even if they lie inside a Python or system prefix.
    """


class WorkerSettings(SandboxSettings):
    """The `[worker]` table. No job can set any of these."""

    concurrency: Count = 128
    endpoints: tuple[EndpointSettings, ...] = ()
    agents: dict[Annotated[str, AfterValidator(_own_name)], AgentSettings] = Field(default_factory=dict)
    any_packages: bool = False
    """Take runs that began with other versions of the sandbox's packages."""
    drain_seconds: float = Field(default=30, ge=0)
    """Time to finish episodes after SIGTERM."""
    reply_grace_seconds: float = Field(default=20, ge=0)
    """Further time for replies in flight.

    The workers that `run` starts wait for `call_seconds` instead.
    """
    lease_seconds: Amount = 10
    """How long a silent worker keeps its episodes."""
    call_seconds: Amount = 600
    """The longest silence in a model call."""
    outage_seconds: Amount = 180
    """How long a model may answer nobody before the run pauses."""
    retry_seconds: Amount = 0.5
    """The first wait after a failed call.

    It doubles with each attempt.
    """
