"""Grade one response. No model is called and nothing is stored."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from aiohttp import web
from pydantic import Field

from common.errors import InputError
from common.records.episodes import RULES_VERSION, Grading, GradingRules, Step, Transcript
from common.records.tasks import Task, TaskType
from common.replies.reasoning import split_reasoning
from gradeq.dashboard.replies import Input, body, json
from grading.cascade import grade
from grading.match import answers
from grading.match.answers import truth_problem
from producer.tasks.rows import as_other_type

routes = web.RouteTableDef()

_GRADER = ThreadPoolExecutor(1, "grade")
"""Its own thread, so that a burst of long responses does not take the pages' threads."""
_SHOWN = {"answer", "correct", "grades", "decided_by", "needs_review", "diagnosis", "snippet"}


class Answered(Input):
    question: str = Field(max_length=20_000)
    truth: str = Field(max_length=2_000)
    response: str = Field(max_length=200_000)
    type: TaskType | None = None
    choices: tuple[Annotated[str, Field(max_length=2_000)], ...] = Field(default=(), max_length=26)
    rtol: float | None = Field(default=None, ge=0, lt=1)
    atol: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    accept: tuple[Annotated[str, Field(max_length=2_000)], ...] = Field(default=(), max_length=100)


def grade_response(given: Answered) -> Grading:
    kind = given.type or ("multiple_choice" if given.choices else "numerical")
    task = Task(
        id="",
        group="",
        fingerprint="",
        type=kind,
        **given.model_dump(include={"question", "truth", "choices", "rtol", "atol", "accept"}),
    )
    if truth_problem(task):
        task = as_other_type(task, kind if given.type or given.choices else None, answers) or task
    for truth in (task.truth, *task.accept):
        if problem := truth_problem(task.replace(truth=truth)):
            raise InputError(f"Cannot grade: {problem}. Correct `truth`, or set `type` or `choices`.")
    text, reasoning = split_reasoning(given.response)
    step = Step(index=0, kind="task", text=text, reasoning=reasoning)
    transcript = Transcript(id="", task_id="", variant="", repeat=0, seed=0, steps=(step,))
    return asyncio.run(grade(task, transcript, GradingRules(version=RULES_VERSION), {}, None))


@routes.post("/api/grade")
async def grade_one(request: web.Request) -> web.Response:
    """Grades a response without a model, and gives `answer`, `correct`, `grades` and `needs_review`.

    The `blind` grader decides. Where a run would ask the judge, `needs_review` is true.
    """
    given = await body(request, Answered)
    grading = await asyncio.get_running_loop().run_in_executor(_GRADER, grade_response, given)
    return json(grading.model_dump(include=_SHOWN))
