"""Reviewers' links. Each opens one run's review, and is deleted with the run."""

import secrets
from typing import Literal

from pydantic import Field

from common.records.base import Record
from common.records.labels import Source
from common.store.connection import run_key
from common.store.redis_store import Store

Scope = Literal["audit", "all", "triage", "disputes"]


class Invitation(Record):
    run: str
    reviewer: str
    by: Source
    scope: Scope
    secret: str = Field(default_factory=lambda: secrets.token_hex(16))
    """The link's last part."""
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    """Keys the codes that stand for episodes. The reviewer never sees it, so cannot test a guessed id."""


async def invite(store: Store, invitation: Invitation) -> None:
    key = run_key(invitation.run, "invitations")
    await store.connection.call("HSET", key, invitation.secret, invitation.model_dump_json())


async def revoke(store: Store, run: str, secret: str) -> bool:
    """The link opens nothing any more. It is kept apart, as the record of who had one."""
    call, key = store.connection.call, run_key(run, "invitations")
    if stored := await call("HGET", key, secret):
        await call("HSET", run_key(run, "withdrawn_invitations"), secret, stored)
        await call("HDEL", key, secret)
    return bool(stored)


async def invitations(store: Store, run: str, *, withdrawn: bool = False) -> list[Invitation]:
    key = run_key(run, "withdrawn_invitations" if withdrawn else "invitations")
    found = map(Invitation.model_validate_json, await store.connection.call("HVALS", key))
    return sorted(found, key=lambda each: (each.reviewer, each.scope))


async def find_invitation(store: Store, secret: str) -> Invitation | None:
    """A link does not name its run, because a run's name often tells its model."""
    stored = await store.connection.script("invitation", {"secret": secret})
    return Invitation.model_validate_json(stored) if stored else None
