"""One episode, for the run's owner."""

import asyncio
import re

from aiohttp import web

from common.records.episodes import UNFINISHED, Episode
from common.records.labels import current_labels
from common.records.tasks import Task
from common.store.redis_store import Store
from gradeq.analysis.rows import task_row
from gradeq.dashboard import files, timeline, tree
from gradeq.dashboard.access import Refusal
from gradeq.dashboard.disputes import disagreements
from gradeq.dashboard.exports import EXPORTS, REPORT_POLICY
from gradeq.dashboard.listing import Filter
from gradeq.dashboard.marks import marks_of
from gradeq.dashboard.neighbours import neighbours
from gradeq.dashboard.poller import POLLER, version
from gradeq.dashboard.replies import json, page, png, query
from gradeq.dashboard.review import browser_key

routes = web.RouteTableDef()

_REPORT_PAGE = re.compile(r"[\w.+~-]{1,100}\.html", re.ASCII)


class View(Filter):
    leaf: int | None = None


async def read_episode(store: Store, run: str, episode: str) -> tuple[Task, Episode]:
    if not (found := [each async for each in store.episodes(run, [episode])]):
        raise Refusal(404, "The run has no such episode. Ids are TASK:VARIANT:REPEAT.")
    return await store.task(run, episode), found[0]


@routes.get("/runs/{run}/episodes/{episode}")
async def episode_page(request: web.Request) -> web.Response:
    poller, name, wanted = request.app[POLLER], request.match_info["run"], query(request, View)
    cluster, status = await poller.run(name)
    index = await poller.indexes.get(name)
    shown = version(status, index.run_version)
    task, episode = await read_episode(poller.store, name, request.match_info["episode"])
    steps, nodes = episode.steps, []
    if steps and tree.is_tree(episode):
        leaf = next(each for each in (wanted.leaf, episode.final_step, steps[-1].index) if each is not None)
        steps, nodes = episode.path(leaf), tree.layout(episode)
    jobs = (job for worker in cluster.workers if worker.alive for job in worker.jobs)
    history = [label for label in index.labels if label.episode_id == episode.id]
    near = await neighbours(index, wanted, episode)
    kept = await files.beside_steps(poller.store, index.run, task, episode, request.rel_url.raw_path)

    def draw() -> web.Response:
        marks = marks_of(task, episode)
        return page(
            request,
            "episode",
            run=status,
            version=shown,
            task=task,
            compared=task_row(task, episode.rules or index.run.rules),
            episode=episode,
            kept=kept,
            entries=[timeline.entry(step, marks) for step in steps],
            blocks=timeline.blocks,
            nodes=nodes,
            chosen=tree.chosen_steps(episode),
            job=next((job for job in jobs if (job.run, job.episode) == (name, episode.id)), None),
            history=history,
            disagreements=disagreements(index, history),
            browser_key=browser_key(index.run, episode.id),
            step_labels=current_labels(history, steps=True),
            wanted=wanted,
            near=near,
            marks={mark.id: mark for mark in marks},
            moving=status.state == "running" and (episode.status in UNFINISHED or status.verifying > 0),
        )

    return await asyncio.to_thread(draw)


@routes.get("/api/runs/{run}/episodes/{episode}")
async def one_episode(request: web.Request) -> web.Response:
    """Gives an episode with its `task`."""
    where = request.match_info
    task, episode = await read_episode(request.app[POLLER].store, where["run"], where["episode"])
    return json(episode.model_dump() | {"task": task})


@routes.get("/runs/{run}/episodes/{episode}/" + files.PLACE)
async def kept_file(request: web.Request) -> web.Response:
    """One of the `outputs` or `gold` files, by its place from 0."""
    store, where = request.app[POLLER].store, request.match_info
    task, episode = await read_episode(store, where["run"], where["episode"])
    return await files.download(store, where["run"], task, episode, where)


@routes.get("/runs/{run}/files/report_tasks/{page}")
async def report_transcripts(request: web.Request) -> web.Response:
    """Where the links of the report lead."""
    name, file = request.match_info["run"], request.match_info["page"]
    if not _REPORT_PAGE.fullmatch(file):
        raise web.HTTPNotFound
    content = await request.app[EXPORTS].open(name, f"report_tasks/{file}")
    headers = {"Content-Security-Policy": REPORT_POLICY, "Content-Disposition": "inline"}
    return web.Response(body=content, content_type="text/html", headers=headers)


@routes.get("/runs/{run}/figures/{figure}")
async def figure(request: web.Request) -> web.Response:
    where = request.match_info
    return png(await request.app[POLLER].store.figure(where["run"], where["figure"]))
