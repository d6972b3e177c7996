"""What reviewers say of episodes, and the random samples that they are asked to read."""

from typing import Literal

from common.records import Record


class Label(Record):
    """One entry in an append-only history. A reviewer's last entry for an episode stands."""

    episode_id: str
    reviewer: str
    by: Literal["person", "model"]
    correct: bool | None
    """None withdraws the reviewer's label."""
    answer: str | None = None
    """The answer that the reviewer read."""
    rtol: float
    """The tolerance in force."""
    snippet_verdict: bool | None = None
    note: str = ""
    settles: bool = False
    """It decides a disagreement between reviewers."""
    step: int | None = None
    """Set where the label is about one step, not about the final answer."""
    score: float | None = None
    """A step's score, on the verifier's scale."""
    time: float


class Draw(Record):
    episode_id: str
    stratum: str
    probability: float


class Audit(Record):
    """A stratified random sample of a run's graded episodes, in the order to review them."""

    id: str
    seed: int
    time: float
    strata: dict[str, int]
    """How many episodes each stratum held when the sample was drawn."""
    draws: tuple[Draw, ...]
