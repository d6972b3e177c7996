"""How an episode is laid out in Redis."""

import sys
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from common.records.episodes import Episode, Status, Usage, Verdict
from common.records.explanations import Explanation
from common.records.journal import Journal
from common.records.summaries import Summary
from common.store.connection import as_dict

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

VERDICTS = TypeAdapter(dict[int, Verdict])


def pack(episode: Episode) -> bytes:
    return zstd.compress(episode.model_dump_json(exclude_defaults=True).encode(), 1)


def compressed(record: bytes) -> bytes:
    """Verdicts and explanations are plain JSON while they are in Redis."""
    return zstd.compress(record, 1) if record.startswith(b"{") else record


def unpack(stored: bytes) -> Episode:
    return Episode.model_validate_json(zstd.decompress(stored))


def pack_explanation(explanation: Explanation) -> str:
    return explanation.model_dump_json(exclude={"stale"}, exclude_defaults=True)


def unpack_explanation(stored: bytes) -> Explanation:
    return Explanation.model_validate_json(_plain(stored))


def _plain(record: bytes) -> bytes:
    return record if record.startswith(b"{") else zstd.decompress(record)


def usage_by_role(meta: Mapping[str, str]) -> dict[str, Usage]:
    found: dict[str, dict[str, float]] = {}
    for field, value in meta.items():
        if field.startswith("usage:"):
            _, role, amount = field.split(":")
            found.setdefault(role, {})[amount] = float(value)
    return {role: Usage.model_validate(amounts) for role, amounts in found.items()}


def unconfirmed_usage(meta: Mapping[str, str]) -> Usage:
    return Usage(
        prompt=round(float(meta.get("unconfirmed_tokens", 0))),
        cost=round(float(meta.get("unconfirmed_cost", 0)), 9) or None,
    )


def take_apart(episode: Episode) -> tuple[dict[str, Any], bytes]:
    graded_before = episode.rules or episode.earlier_gradings
    transcribed = episode.stop_reason or graded_before or episode.status in ("grading", "graded", "ungraded")
    verdicts = {step.index: step.verdict for step in episode.steps if step.verdict}
    parts = {
        "errors": episode.error,
        "verifier_errors": episode.verifier_error,
        "verdicts": verdicts and VERDICTS.dump_json(verdicts).decode(),
        "explanations": episode.explanation and pack_explanation(episode.explanation),
        "explainer_errors": episode.explainer_error,
    }
    row = {
        "id": episode.id,
        "status": episode.status,
        "order": episode.repeat,
        "summary": episode.status in ("graded", "ungraded") and Summary.of(episode).pack(),
        "parts": {part: value for part, value in parts.items() if value},
        "journal": {} if transcribed else Journal.fields_of(episode),
    }
    return row, pack(episode.replace(explanation=None, explainer_error=None)) if transcribed else b""


def put_together(
    episode: Episode,
    status: Status,
    error: bytes | None,
    verdicts: bytes | None,
    verifier_error: bytes | None,
    journal_fields: list[bytes],
) -> Episode:
    changes: dict[str, object] = {
        "status": status,
        "error": error and error.decode(),
        "verifier_error": verifier_error and verifier_error.decode(),
        "correct": episode.correct if status == "graded" else None,
        "score": episode.score if status == "graded" else None,
    }
    if journal_fields:
        journal = Journal.parse(as_dict(journal_fields))
        changes |= {"steps": journal.ordered_steps(), "usage": journal.usage, "restarts": journal.restarts}
    if verdicts:
        by_step = VERDICTS.validate_json(_plain(verdicts))
        changes["steps"] = tuple(step.replace(verdict=by_step.get(step.index)) for step in episode.steps)
    return episode.replace(**changes)
