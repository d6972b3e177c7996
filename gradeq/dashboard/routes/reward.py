"""Rewards for a group of trajectories. docs/how-to/export-training-data.md says what they mean."""

import asyncio
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from common.records.episodes import Step
from gradeq.dashboard.access import Refusal
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import Input, body, json
from gradeq.runner.rewards import NotNow, reward_group, steps_of

routes = web.RouteTableDef()

_AT_ONCE = 64
_SLOTS = asyncio.Semaphore(_AT_ONCE)

Messages = Annotated[tuple[dict[str, Any], ...], Field(max_length=200)]


class Group(Input):
    run: str = Field(max_length=100)
    task_id: str = Field(max_length=1000)
    trajectories: tuple[Messages | str, ...] = Field(min_length=1, max_length=64)
    beta: float = Field(default=0.5, ge=0, le=1)
    timeout: float = Field(default=600, gt=0, le=3600)

    def lines(self) -> list[tuple[Step, ...]]:
        return [
            steps_of([{"role": "assistant", "content": each}] if isinstance(each, str) else each)
            for each in self.trajectories
        ]


@routes.post("/api/reward")
async def reward(request: web.Request) -> web.Response:
    """Gives each trajectory a reward."""
    group = await body(request, Group)
    if _SLOTS.locked():
        raise Refusal(429, f"{_AT_ONCE} groups are under way. Send this one when one of them has returned.")
    async with _SLOTS:
        lines = await asyncio.to_thread(group.lines)
        store = request.app[POLLER].store
        try:
            return json(await reward_group(store, group.run, group.task_id, lines, group.beta, group.timeout))
        except NotNow as error:
            raise Refusal(503, str(error)) from None
