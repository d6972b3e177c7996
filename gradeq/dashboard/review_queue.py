"""The episodes that a reviewer's link leads through."""

import asyncio
from hashlib import blake2b
from typing import NamedTuple

from aiohttp import web

from common.records.explanations import DOUBTS
from common.store.invitations import Invitation
from gradeq.dashboard.cached import Cached
from gradeq.dashboard.disputes import disagreements
from gradeq.dashboard.run_index import RunIndex
from gradeq.review.audit import review_order


class Queue(NamedTuple):
    """A reviewer knows episodes by codes only, since an id holds the variant."""

    codes: list[str]
    episodes: dict[str, str]
    """By code."""
    places: dict[str, int]
    """By episode."""


def _queue(invitation: Invitation, index: RunIndex, doubted: set[str]) -> Queue:
    rows = list(index.episodes.rows)
    if invitation.scope == "triage":
        rows = [row for row in rows if row.uncertain or row.id in doubted]
    elif invitation.scope == "disputes":
        disputed = {each.episode for each in disagreements(index, index.labels) if each.by == invitation.by}
        rows = [row for row in rows if row.id in disputed]
    order = review_order(rows, index.audits if invitation.scope == "audit" else ())
    key = invitation.salt.encode()
    episodes = {blake2b(episode.encode(), key=key, digest_size=8).hexdigest(): episode for episode in order}
    return Queue(list(episodes), episodes, {episode: place for place, episode in enumerate(order)})


def keep_queue(invitation: Invitation, index: RunIndex) -> Cached[Queue]:
    async def build() -> Queue:
        explanations = await index.explanations.fresh() if invitation.scope == "triage" else {}
        doubted = {episode for episode, explanation in explanations.items() if explanation.cause in DOUBTS}
        return await asyncio.to_thread(_queue, invitation, index, doubted)

    def version() -> tuple[int, ...]:
        return (
            index.episodes.version,
            len(index.audits),
            len(index.labels) * (invitation.scope == "disputes"),
            index.run_version.explained * (invitation.scope == "triage"),
        )

    return Cached(build, version)


QUEUES = web.AppKey("queues", dict[str, tuple[RunIndex, Cached[Queue]]])
