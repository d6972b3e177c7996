"""The reviewer's side. The secret in the path is the only right that these routes know."""

import asyncio
from typing import Annotated, Literal

from aiohttp import web
from pydantic import AfterValidator, Field

from common.errors import InputError
from common.records.episodes import Episode
from common.records.labels import Label
from common.records.scores import SCORES
from common.records.tasks import Task
from common.store import reviewing
from common.store.invitations import Invitation
from gradeq.analysis.data import Json
from gradeq.dashboard import files, timeline
from gradeq.dashboard.access import REVIEWER_COOKIE, Refusal, invitation_for, public
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import Input, body, json, page, png, query
from gradeq.dashboard.review import Review, browser_key, shown_steps
from gradeq.dashboard.review_queue import QUEUES, keep_queue
from gradeq.dashboard.routes.episodes import read_episode
from gradeq.review.labels import entries, next_time, undoing

routes = web.RouteTableDef()

_QUEUES_KEPT = 32
_LABELS_A_PAGE = 100


def _on_the_scale(score: float) -> float:
    if score not in SCORES:
        raise ValueError("a step's score is 0, 0.5 or 1")
    return score


class Stage(Input):
    quick: Literal["true", "false", "unsure"] | None = None
    """A verdict on the snippet that is not stored. With none of either kind, the page holds no transcript."""
    grades: bool = False
    """Show the grades of a labelled episode."""


class Page(Input):
    page: int = Field(default=1, ge=1)


class Snippet(Input):
    correct: bool | None = None
    """Null stands for "not sure"."""


class Said(Input):
    correct: bool
    answer: str | None = Field(default=None, max_length=1000)
    note: str = Field(default="", max_length=10_000)
    snippet_verdict: bool | None = None
    blind: bool = True
    """False if the reviewer has seen the episode's grades elsewhere."""
    rtol: float | None = Field(default=None, ge=0, lt=1)
    """The tolerance that the reviewer was shown, in case the run has been regraded since."""
    corrections: int | None = None
    """How often the truth had been corrected when the reviewer saw it. A label on an older one is refused."""
    steps: dict[int, Annotated[float, AfterValidator(_on_the_scale)] | None] = Field(default_factory=dict)
    """Scores by the place of the step, such as `{"0": 1, "2": 0.5}`. Null withdraws one."""


async def _invitation(request: web.Request) -> Invitation:
    if not (invitation := await invitation_for(request, request.match_info["secret"])):
        raise Refusal(404, "This link is incomplete, or has been withdrawn. Ask for a new one.")
    return invitation


async def _review(request: web.Request, *, exact: bool = False) -> Review:
    invitation, queues = await _invitation(request), request.app[QUEUES]
    index = await request.app[POLLER].indexes.get(invitation.run, exact=exact)
    kept = queues.pop(invitation.secret, None)
    if not kept or kept[0] is not index:
        kept = index, keep_queue(invitation, index)
    queues[invitation.secret] = kept
    if len(queues) > _QUEUES_KEPT:
        del queues[next(iter(queues))]
    return Review(
        invitation, index, await kept[1].recent(), await reviewing.snippet_verdicts(index.store, index.name)
    )


async def _episode(request: web.Request, review: Review) -> tuple[Task, Episode]:
    if not (episode := review.queue.episodes.get(request.match_info["code"])):
        message = "This episode is not in your list now."
        if any(row.status == "grading" for row in review.index.episodes.rows):
            message += " The run is being graded, so it may come back. Try again in a moment."
        raise Refusal(404, message, review.invitation)
    return await read_episode(review.index.store, review.index.name, episode)


async def _item(review: Review, task: Task, episode: Episode, *, reveal: bool) -> Json:
    index, url = review.index, _path(review, review.code(episode.id))
    item = review.item(task, episode, reveal=reveal)
    if item["revealed"]:
        await reviewing.record_sight(index.store, index.name, review.slot(episode.id))
    return item | await files.beside_steps(index.store, index.run, task, episode, url)


async def _record(request: web.Request, review: Review, labels: list[Label]) -> Review:
    await review.index.store.add_labels(review.index.name, labels)
    return await _review(request, exact=True)


def _confining(response: web.Response, review: Review) -> web.Response:
    """From now on this browser is a reviewer's, even on loopback."""
    response.set_cookie(REVIEWER_COOKIE, review.invitation.secret, httponly=True, samesite="Lax")
    return response


def _path(review: Review, code: str | None) -> str:
    return f"/review/{review.invitation.secret}" + (f"/items/{code}" if code else "")


def _frame(review: Review) -> Json:
    """What every page of the review shows."""
    last = review.last_action()
    return {
        "home": _path(review, None),
        "progress": review.progress(),
        "settles": review.settles,
        "last_action": last and review.in_words(last),
    }


@routes.get("/review/{secret}")
@public
async def start_page(request: web.Request) -> web.Response:
    review, number = await _review(request), query(request, Page).page
    done = sorted(review.done.values(), key=lambda label: review.queue.places[label.episode_id])
    shown = done[(number - 1) * _LABELS_A_PAGE : number * _LABELS_A_PAGE]
    values = _frame(review) | {
        "labels": [*map(review.listed, shown)],
        "number": number,
        "size": _LABELS_A_PAGE,
    }
    return _confining(page(request, "review_start", **values), review)


@routes.get("/review/{secret}/items/{code}")
@public
async def item_page(request: web.Request) -> web.Response:
    review, stage = await _review(request), query(request, Stage)
    task, episode = await _episode(request, review)
    item, codes = await _item(review, task, episode, reveal=stage.grades), review.queue.codes
    values = _frame(review) | {
        "item": item,
        "stage": stage,
        "asks_for_snippet": review.asks_for_snippet(episode.id) and not (stage.quick or item["by_grader"]),
        "lapsed": review.lapsed(episode.id),
        "corrections": len(task.corrections),
        "browser_key": browser_key(review.index.run, episode.id),
        "blocks": timeline.blocks,
        "before": codes[item["place"] - 2],
        "after": codes[item["place"] % len(codes)],
    }
    return _confining(await asyncio.to_thread(page, request, "review", **values), review)


@routes.get(r"/review/{secret}/items/{code}/figures/{step:\d{1,6}}/{figure:\d{1,6}}")
@public
async def figure(request: web.Request) -> web.Response:
    review = await _review(request)
    _, episode = await _episode(request, review)
    step, number = int(request.match_info["step"]), int(request.match_info["figure"])
    try:
        name = shown_steps(episode)[step].figures[number]
    except IndexError:
        return png(None)
    return png(await review.index.store.figure(review.index.name, name))


@routes.get("/review/{secret}/items/{code}/" + files.PLACE)
@public
async def kept_file(request: web.Request) -> web.Response:
    review = await _review(request)
    task, episode = await _episode(request, review)
    return await files.download(review.index.store, review.index.name, task, episode, request.match_info)


@routes.get("/review/{secret}/live", allow_head=False)
@public
async def live(request: web.Request) -> web.StreamResponse:
    poller = request.app[POLLER]
    if not poller.outage:
        await _invitation(request)
    return await poller.reviewers.stream(request, poller.reviewer_event())


@routes.get("/api/review/{secret}")
@public
async def progress(request: web.Request) -> web.Response:
    """Gives the progress and the `next` code.

    Episodes go by codes, which differ from link to link. `next` is null when all are labelled.
    """
    return json((await _review(request)).progress())


@routes.get("/api/review/{secret}/items/{code}")
@public
async def one_item(request: web.Request) -> web.Response:
    """Gives an episode to label.

    `revealed` is null until the label is in, and then holds the grades and the variant. A label that is saved
    after they were given is not blind.
    """
    review = await _review(request)
    return json(await _item(review, *await _episode(request, review), reveal=True))


@routes.post("/api/review/{secret}/items/{code}/snippet")
@public
async def judge_snippet(request: web.Request) -> web.Response:
    """Keeps the snippet's verdict for the label."""
    review, said = await _review(request, exact=True), await body(request, Snippet)
    index, (_, episode) = review.index, await _episode(request, review)
    now = next_time([*index.labels, *review.snippet_verdicts])
    verdict = reviewing.SnippetVerdict(slot=review.slot(episode.id), correct=said.correct, time=now)
    if review.asks_for_snippet(episode.id):
        await reviewing.keep_snippet_verdict(index.store, index.name, verdict)
    return json({"location": _path(review, review.code(episode.id))})


@routes.post("/api/review/{secret}/items/{code}")
@public
async def give_label(request: web.Request) -> web.Response:
    """Labels it."""
    review, said = await _review(request, exact=True), await body(request, Said)
    task, episode = await _episode(request, review)
    if said.corrections not in (None, len(task.corrections)):
        raise InputError(
            "The truth has just been corrected. Reload the page, and check your label against it."
        )
    steps = shown_steps(episode)
    if not all(0 <= place < len(steps) for place in said.steps):
        raise InputError(f"`steps` goes by place in the item's steps, from 0 to {len(steps) - 1}.")
    index = review.index
    rtol = index.tasks[task.id].rtol if said.rtol is None else said.rtol
    scores = {steps[place].index: score for place, score in said.steps.items()}
    labels = review.label(
        episode.id, said.model_dump(exclude={"steps", "corrections"}) | {"rtol": rtol}, scores
    )
    seen = await reviewing.grades_seen(index.store, index.name)
    after = await _record(request, review, entries(labels, index.labels, seen))
    code = after.next_code(episode.id if episode.id in after.queue.places else None)
    return json(after.progress() | {"next": code, "location": _path(after, code)})


@routes.post("/api/review/{secret}/undo")
@public
async def undo(request: web.Request) -> web.Response:
    """Takes back the last action.

    A label that it had replaced stands again. `message` says what was taken back.
    """
    review = await _review(request, exact=True)
    if not (last := review.last_action()):
        raise InputError("There is nothing to undo.")
    index, code = review.index, review.code(last.slot.episode_id)
    if isinstance(last, Label):
        after = await _record(request, review, undoing(last, index.labels))
    else:
        await reviewing.keep_snippet_verdict(index.store, index.name, last.replace(undone=True))
        after = review
    message = f"Took back {review.in_words(last)}."
    return json(after.progress() | {"next": code, "location": _path(after, code), "message": message})
