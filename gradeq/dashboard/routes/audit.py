"""The owner's side of the review: the sample, the reviewers' links, and what the labels say."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from typing import Annotated

from aiohttp import web
from pydantic import Field, StringConstraints

from common.errors import InputError
from common.records.explanations import CAUSES, DOUBTS, Explanation
from common.records.labels import SOURCES, Source, consensus_by_episode, current_labels
from common.store.invitations import Invitation, Scope, invitations, invite, revoke
from gradeq.analysis.data import Json
from gradeq.analysis.rows import Row
from gradeq.dashboard.access import Refusal
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import Input, body, json, page
from gradeq.dashboard.routes.runs import run_context
from gradeq.dashboard.run_index import RunIndex
from gradeq.review.audit import next_audit
from gradeq.review.labels import disputes

routes = web.RouteTableDef()


class Sample(Input):
    size: int = Field(default=100, ge=1, le=100_000)
    seed: int | None = Field(default=None, ge=0, lt=2**63)


class Link(Input):
    reviewer: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\P{C}{1,60}$")]
    scope: Scope = "audit"
    by: Source = "person"


async def _index(request: web.Request) -> RunIndex:
    return await request.app[POLLER].indexes.get(request.match_info["run"], exact=True)


def _link(invitation: Invitation) -> Json:
    shown = invitation.model_dump(include={"reviewer", "by", "scope", "secret"})
    return shown | {"path": f"/review/{invitation.secret}"}


def _triage(index: RunIndex, explanations: Mapping[str, Explanation]) -> list[tuple[Row, Explanation]]:
    """Those that question the grade or the task come first. A shared explanation stands once."""
    once = {(it.episode, it.sentence): episode for episode, it in reversed(list(explanations.items()))}
    found = [
        (row, explanations[episode]) for episode in once.values() if (row := index.episodes.get(episode))
    ]
    order = list(dict.fromkeys([*DOUBTS, *CAUSES]))
    return sorted(found, key=lambda each: (order.index(each[1].cause), index.task_places[each[0].task_id]))


@routes.get("/runs/{run}/audit")
async def audit_page(request: web.Request) -> web.Response:
    index, context = await run_context(request)
    calibration, links = await index.calibration.recent(), await invitations(index.store, index.name)
    explanations = await index.explanations.recent()
    context["moving"] |= not (index.calibration.current and index.explanations.current)

    def draw() -> web.Response:
        labels, differences = index.labels, []
        for by in SOURCES:
            if disputed := disputes(labels, by):
                agreed = consensus_by_episode(labels, by)
                differences += [(episode, said, agreed.get(episode)) for episode, said in disputed.items()]
        return page(
            request,
            "audit",
            **context,
            calibration=calibration,
            links=list(map(_link, links)),
            triage=_triage(index, explanations),
            given=Counter((label.reviewer, label.by) for label in current_labels(labels)),
            differences=sorted(differences, key=lambda each: not (each[2] and each[2].disputed)),
        )

    return await asyncio.to_thread(draw)


@routes.post("/api/runs/{run}/audits")
async def draw_sample(request: web.Request) -> web.Response:
    """Draws a sample."""
    wanted, index = await body(request, Sample), await _index(request)
    drawn = await asyncio.to_thread(next_audit, index.data(), wanted.size, wanted.seed)
    await index.store.add_audits(index.name, [drawn])
    await _index(request)
    return json({"id": drawn.id, "drawn": len(drawn.draws), "strata": drawn.strata})


@routes.get("/api/runs/{run}/calibration")
async def calibration(request: web.Request) -> web.Response:
    """Gives the graders' error rates and the corrected accuracy."""
    return json(await (await _index(request)).calibration.fresh())


@routes.get("/api/runs/{run}/labels")
async def labels(request: web.Request) -> web.Response:
    """Gives every label."""
    return await asyncio.to_thread(json, {"labels": (await _index(request)).labels})


@routes.get("/api/runs/{run}/links")
async def list_links(request: web.Request) -> web.Response:
    """Lists the reviewers' links."""
    index = await _index(request)
    return json({"links": list(map(_link, await invitations(index.store, index.name)))})


@routes.post("/api/runs/{run}/links")
async def make_link(request: web.Request) -> web.Response:
    """Makes a link.

    The same body again gives the same link.
    """
    wanted, index = await body(request, Link), await _index(request)
    if wanted.scope == "audit" and not index.audits:
        raise InputError("This run has no audit yet. Draw one first, or choose another list.")
    for known in await invitations(index.store, index.name):
        if known.model_dump(include=set(Link.model_fields)) == wanted.model_dump():
            return json(_link(known))
    await invite(index.store, invitation := Invitation(run=index.name, **wanted.model_dump()))
    return json(_link(invitation))


@routes.delete("/api/runs/{run}/links/{link}")
async def withdraw_link(request: web.Request) -> web.Response:
    """Withdraws a link, by its secret.

    Its labels stay.
    """
    if not await revoke(request.app[POLLER].store, request.match_info["run"], request.match_info["link"]):
        raise Refusal(404, "The run has no such link.")
    return json({})
