"""The owner's side of the review: the sample, the reviewers' links, and what the labels say."""

import asyncio
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated

from aiohttp import web
from pydantic import AfterValidator, Field

from common.batches import split
from common.errors import InputError
from common.records.explanations import CAUSES, DOUBTS, Explanation
from common.records.labels import Label, Source, current_labels, name_key, spellings
from common.store.invitations import Invitation, Scope, invitations, invite, revoke
from gradeq.analysis.calibration import at_present_tolerance
from gradeq.analysis.data import Json
from gradeq.analysis.rows import Row
from gradeq.dashboard.access import Refusal
from gradeq.dashboard.disputes import OWNER, disagreements
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import Input, body, json, page
from gradeq.dashboard.routes.runs import run_context
from gradeq.dashboard.run_index import RunIndex
from gradeq.review.audit import drawn_in_words, next_audit, replacement_warning
from gradeq.review.caveats import caveats, stale_warning
from gradeq.review.labels import entries

routes = web.RouteTableDef()

_LONGEST_NAME = 60
_DISAGREEMENTS_SHOWN = 50


def _name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= _LONGEST_NAME or any(unicodedata.category(each)[0] == "C" for each in name):
        raise ValueError(f"a name needs 1 to {_LONGEST_NAME} visible characters")
    return name


class Sample(Input):
    size: int = Field(default=100, ge=1, le=100_000)
    seed: int | None = Field(default=None, ge=0, lt=2**63)


class Link(Input):
    reviewer: Annotated[str, AfterValidator(_name)]
    scope: Scope = "audit"
    by: Source = "person"


class Settlement(Input):
    correct: bool | None = None
    """Null withdraws the owner's settlement."""
    note: str = Field(default="", max_length=10_000)
    by: Source = "person"
    """Whose disagreement it is."""


async def _index(request: web.Request) -> RunIndex:
    return await request.app[POLLER].indexes.get(request.match_info["run"], exact=True)


def _link(invitation: Invitation) -> Json:
    shown = invitation.model_dump(include={"reviewer", "by", "scope", "secret"})
    return shown | {"path": f"/review/{invitation.secret}"}


def _reviewers(
    labels: Sequence[Label], links: Sequence[Invitation], withdrawn: Sequence[Invitation]
) -> list[Json]:
    """Everyone who has labelled or has had a link."""
    everyone: list[Label | Invitation] = [*labels, *links, *withdrawn]
    names = spellings(each.reviewer for each in everyone)

    def who(each: Label | Invitation) -> tuple[str, Source]:
        return name_key(each.reviewer), each.by

    given = Counter((who(label), label.settles) for label in current_labels(labels))
    own, former = split(links, who), set(map(who, withdrawn))
    return [
        {
            "name": names[each[0]],
            "by": each[1],
            "labels": given[each, False],
            "settlements": given[each, True],
            "links": list(map(_link, own.get(each, ()))),
            "withdrawn": each in former,
        }
        for each in sorted(set(map(who, everyone)))
    ]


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
    withdrawn = await invitations(index.store, index.name, withdrawn=True)
    explanations = await index.explanations.recent()
    context["moving"] |= not (index.calibration.current and index.explanations.current)

    def draw() -> web.Response:
        labels, audit = index.labels, index.audit
        differences = sorted(disagreements(index, labels), key=lambda each: each.consensus.settled)
        counting, stale = at_present_tolerance(labels, index.task_of)
        labelled = {label.episode_id for label in counting}
        return page(
            request,
            "audit",
            **context,
            calibration=calibration,
            caveats=caveats,
            stale=stale and stale_warning(stale),
            labelled=len(labelled & audit.episodes) if audit else 0,
            reviewers=_reviewers(labels, links, withdrawn),
            triage=_triage(index, explanations),
            differences=differences,
            # In an order that settling one does not change, so that no other slides under the pointer.
            shown=sorted(differences[:_DISAGREEMENTS_SHOWN], key=lambda each: (each.episode, each.by)),
        )

    return await asyncio.to_thread(draw)


@routes.post("/api/runs/{run}/audits")
async def draw_sample(request: web.Request) -> web.Response:
    """Draws a sample.

    A larger one contains the last. A smaller one, or one with another seed, replaces it, and has a `warning`.
    """
    wanted, index = await body(request, Sample), await _index(request)
    data = index.data()
    drawn = await asyncio.to_thread(next_audit, data, wanted.size, wanted.seed)
    await index.store.add_audits(index.name, [drawn])
    await _index(request)
    words = {"message": drawn_in_words(drawn), "warning": replacement_warning(data, drawn)}
    return json({"id": drawn.id, "drawn": len(drawn.draws), "strata": drawn.strata, **words})


@routes.post("/api/runs/{run}/episodes/{episode}/settlement")
async def settle(request: web.Request) -> web.Response:
    """Settles a disagreement.

    It is stored under the name `owner`, and as not blind, since the owner's pages show the grades.
    """
    said, index = await body(request, Settlement), await _index(request)
    episode = request.match_info["episode"]
    history = [label for label in index.labels if label.episode_id == episode]
    if not (found := [each for each in disagreements(index, history) if each.by == said.by]):
        raise InputError("Reviewers do not disagree on this episode, so there is nothing to settle.")
    fields = said.model_dump() | {"rtol": found[0].task.rtol, "settles": True, "blind": False, "time": 0}
    label = Label(episode_id=episode, reviewer=OWNER, **fields)
    await index.store.add_labels(index.name, entries([label], index.labels, ()))
    await _index(request)
    outcome = {True: "Settled as right.", False: "Settled as wrong.", None: "Your settlement is withdrawn."}
    return json({"message": outcome[said.correct]})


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
    links = await invitations(index.store, index.name)
    everyone: list[Label | Invitation | Link] = [*index.labels, *links, wanted]
    names = spellings(each.reviewer for each in everyone)
    key = name_key(wanted.reviewer)
    for known in links:
        if (name_key(known.reviewer), known.by, known.scope) == (key, wanted.by, wanted.scope):
            return json(_link(known) | {"message": f"{names[key]} has this link already."})
    invitation = Invitation(run=index.name, reviewer=names[key], by=wanted.by, scope=wanted.scope)
    await invite(index.store, invitation)
    return json(_link(invitation) | {"message": f"Made a link for {names[key]}."})


@routes.delete("/api/runs/{run}/links/{link}")
async def withdraw_link(request: web.Request) -> web.Response:
    """Withdraws a link, by its secret.

    Its labels stay.
    """
    if not await revoke(request.app[POLLER].store, request.match_info["run"], request.match_info["link"]):
        raise Refusal(404, "The run has no such link.")
    return json({"message": "The link is withdrawn. Its labels stay."})
