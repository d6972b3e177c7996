"""A run: tasks × variants × repeats, with all that gives its episodes their meaning."""

import re
from typing import Any, Literal

from pydantic import Field

from common.errors import InputError
from common.records.agents import DEFAULT_AGENT
from common.records.base import FORMAT, Record, derive_seed
from common.records.episodes import GradingRules, Protocol, Usage, slug
from common.records.knowledge import Entry, Knowledge
from common.records.settings import (
    Aggregate,
    KnowledgeMode,
    ModelSettings,
    Nudge,
    RunSettings,
    SearchMethod,
)
from common.records.tasks import DataFile


class ModelSpec(ModelSettings):
    """A model with its defaults filled in."""

    id: str
    base_url: str
    price_table: str | None = None
    """The table that `price` is from. None if the user set the price, or if there is none."""

    @property
    def place(self) -> str:
        """Names the model in messages, and its rate limit in Redis."""
        return f"{self.id} at {self.base_url}"

    def identity(self) -> dict[str, Any]:
        """What shapes the replies, as against where the model is served, how fast, and at what price."""
        incidental = {"base_url", "query", "rpm", "tpm", "max_concurrency", "price", "price_table", "stream"}
        return self.model_dump(exclude=incidental, exclude_defaults=True)

    def cost(self, prompt: int, completion: int) -> float | None:
        return self.price.cost(prompt, completion) if self.price else None


class Search(Record):
    method: SearchMethod
    samples: int
    """Candidates for each step."""
    width: int
    """How many of them share a parent."""
    aggregate: Aggregate


class Variant(Record):
    name: str
    model: str | None = None
    """A key of `Run.models`. None for responses that were made elsewhere."""
    inspector: str | None = None
    nudge: Nudge = "off"
    agent: str = DEFAULT_AGENT
    search: Search | None = None
    knowledge: KnowledgeMode = "off"
    prompts: str | None = None
    """A key of `Run.prompt_sets`."""


class SandboxInfo(Record):
    python: str
    packages: dict[str, str]
    confinement: Literal["full", "partial", "none"]
    gaps: tuple[str, ...] = ()
    """What agent code is not kept from doing, in words."""

    @property
    def package_list(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.packages.items())


class Run(Record):
    """The content of `run.json`."""

    format: int = FORMAT
    name: str
    created: float
    settings: RunSettings
    variants: tuple[Variant, ...]
    models: dict[str, ModelSpec] = Field(default_factory=dict)
    prompts: dict[str, str] = Field(default_factory=dict)
    prompt_sets: dict[str, dict[str, str]] = Field(default_factory=dict)
    """The agent's prompts, where they make variants."""
    error_examples: str = ""
    """The content of the file that the setting names."""
    knowledge: Knowledge | None = None
    embedder: ModelSpec | None = None
    """The model that matches tasks with the knowledge base. No worker calls it."""
    graders: tuple[DataFile, ...] = ()
    """The user's. Agents' jobs hold the run, so what a grader or a rubric says is stored apart."""
    rubric: DataFile | None = None
    explainer: str | None = None
    """The key of `models` that `explain` was last given."""
    versions: dict[str, str] = Field(default_factory=dict)
    data: dict[str, str] = Field(default_factory=dict)
    """The name of each data file, by its SHA-256."""
    sandbox: SandboxInfo | None = None
    """The first agent worker's packages, with the weakest confinement of any worker."""
    usage: dict[str, Usage] = Field(default_factory=dict)
    """All that was paid for, by role."""
    unconfirmed: Usage = Usage()
    """An estimate of what calls that were cut off may have cost, beyond `usage`."""
    agent_protocol: Protocol | None = None
    """The protocol that decides when to nudge, where `regrade` has since set another for grading."""
    anonymous: bool = False
    """Hosts, paths and reviewers' names have been taken out."""
    rtol_given: bool = False
    """The user stated the tolerance, so it overrides a benchmark's rule and exactness."""
    rules_version: int = 1
    """Of the match rules that grade this run. Only `regrade` changes it."""
    first_rules_version: int = 1
    """Under version 1, a run recorded neither `rtol_given` nor a task's `atol` and `accept`."""
    corrections: int = 0
    """How often `regrade --tasks` has changed its tasks."""

    @property
    def rules(self) -> GradingRules:
        return GradingRules(
            protocol=self.settings.protocol,
            rtol=self.settings.rtol,
            judge=self.settings.judge_model,
            llm_consistency=self.settings.llm_consistency,
            rtol_given=self.rtol_given,
            version=self.rules_version,
            graders=tuple(map(name_and_version, self.graders)),
            rubric=name_and_version(self.rubric)[1] if self.rubric else None,
            corrections=self.corrections,
        )

    @property
    def grader_files(self) -> tuple[DataFile, ...]:
        return (*self.graders, self.rubric) if self.rubric else self.graders

    def grades_like(self, other: "Run") -> bool:
        """A judge can be another model under the same alias."""
        judges = [run.models.get(run.rules.judge or "") for run in (self, other)]
        ours, theirs = (judge and judge.identity() for judge in judges)
        return self.rules == other.rules and ours == theirs

    @property
    def all_models(self) -> dict[str, ModelSpec]:
        """With the embedding model."""
        return self.models | ({self.embedder.id: self.embedder} if self.embedder else {})

    def aliases(self, but: str | None = None) -> list[str]:
        """The keys of `models` that have a role. `but` leaves out the judge, verifier or explainer."""
        settings = self.settings
        roles = {
            "judge": [settings.judge_model],
            "verifier": [settings.verifier_model, settings.document_model],
            "explainer": [self.explainer],
        }
        agents = (alias for variant in self.variants for alias in (variant.model, variant.inspector))
        used = (
            *agents,
            *settings.agent_models,
            *(alias for role in roles if role != but for alias in roles[role]),
        )
        return [alias for alias in dict.fromkeys(used) if alias and alias in self.models]

    def without_verifier(self) -> "Run":
        """As a worker that has only to explain it sees it."""
        return self.replace(settings=self.settings.replace(verifier_model=None, document_model=None))

    def variant(self, variant_slug: str) -> Variant:
        return next(variant for variant in self.variants if slug(variant.name) == variant_slug)

    def prompts_for(self, variant: Variant) -> dict[str, str]:
        return self.prompt_sets[variant.prompts] if variant.prompts else self.prompts

    def entry_for(self, variant: Variant, task_id: str) -> Entry | None:
        return self.knowledge.entry_for(task_id) if self.knowledge and variant.knowledge != "off" else None

    def episode_seed(self, fingerprint: str, repeat: int) -> int:
        return derive_seed(self.settings.seed, fingerprint, repeat)


def name_and_version(grader: DataFile) -> tuple[str, str]:
    return grader.name.rpartition(".")[0], grader.sha256[:12]


def check_run_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}", name):
        raise InputError(f"{name!r} cannot name a run: use up to 100 letters, digits, `.`, `-` and `_`.")
    return name
