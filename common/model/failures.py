"""What a failed call means, and whose fault it is."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import orjson

from common.errors import GradeqError

Kind = Literal[
    "rate",  # Too fast: wait, as one cluster.
    "transient",  # Try again.
    "unreachable",  # No connection, or it was dropped. Try again.
    "account",  # No key, no money or no such model: no call can succeed until a person acts.
    "forbidden",  # Either the key, or this request's content.
    "request",  # This request can never succeed.
    "context",  # The agent's conversation has outgrown the model.
    "filtered",  # The provider refused the content.
]

_NO_MONEY = re.compile("insufficient_quota|credit_balance_exhausted|billing_not_active|spend_limit_exceeded")
_TOO_LONG = re.compile(
    "context_length_exceeded|maximum context length|context (window|size)"
    "|prompt is too long|maximum model length"
)
_FILTERED = re.compile("content_filter|content_policy|invalid_prompt")
_NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|model .{0,100}(does not exist|not found)|invalid model"
)
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class CallFailed(GradeqError):
    def __init__(
        self, kind: Kind, message: str, *, retry_after: float | None = None, maybe_billed: bool = False
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed


def error_fields(body: str) -> dict[str, Any]:
    try:
        found = orjson.loads(body)
    except ValueError:
        return {}
    found = found.get("error", found) if isinstance(found, dict) else {}
    return found if isinstance(found, dict) else {"message": found}


def classify(status: int, body: str) -> tuple[Kind, str]:
    """The kind of failure, and advice if a person must act."""
    text = body[:5000].lower()
    if status == 402 or _NO_MONEY.search(text):
        return "account", "The account has no quota left."
    if status in (401, 403):
        return "account" if status == 401 else "forbidden", "Check the key."
    if status == 429:
        return (
            ("request", "It can never fit the token limit.") if "request too large" in text else ("rate", "")
        )
    if status < 500 and _TOO_LONG.search(text):
        return "context", ""
    if status < 500 and _FILTERED.search(text):
        return "filtered", ""
    if status in (404, 405) or status < 400 or (status < 500 and _NO_MODEL.search(text)):
        return "account", "Check the model's name and the base URL."
    return ("transient" if status >= 500 or status in (408, 409) else "request"), ""


def stated(headers: Mapping[str, str], name: str) -> float | None:
    """A positive number from a header. Some servers send -1, or a date."""
    try:
        value = float(headers.get(name, ""))
    except ValueError:
        return None
    return value if 0 < value < 1e12 else None


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to hold off after a 429."""
    milliseconds = stated(headers, "retry-after-ms")
    resets = [
        sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", reset))
        for limit in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{limit}") == "0"
        and (reset := headers.get(f"x-ratelimit-reset-{limit}"))
    ]
    seconds = (
        milliseconds / 1000 if milliseconds else stated(headers, "retry-after") or max(resets, default=0)
    )
    return min(seconds or 1, 60)
