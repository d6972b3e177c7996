"""A run that is hard to lay out: long names that differ in the middle, long numbers and every kind of end."""

import itertools

from common.records.episodes import Probe, Usage, Verdict, episode_id
from common.records.explanations import Explanation, basis_of
from tests.gradeq.dashboard.made import graded, put_run, step, task
from tests.support.model import code

VARIANTS = [
    f"meta-llama/Llama-3.1-70B-Instruct/{each}/together-serverless+nudge-off" for each in ("fp8", "bf16")
]
REFUSED = 'The provider answered 400: "The prompt was blocked by policy 4012."'
FAILED = 'After 5 attempts: the provider answered 503: "The model is overloaded."'
TRUTHS = ("0.081", "1234567.891", "-0.000123456789012")
LETTERED = "Which is more likely?\nA. Rain causes wind\nB. Wind causes rain\nPlease answer with A or B."
_CELL = "table = pd.read_csv('data.csv')\nprint(table.groupby(['region', 'year']).share.agg(['mean', 'std']))"


def crowded_task(number):
    """Every fourth is multiple choice."""
    if number % 4 == 3:
        made = task(number, "A", LETTERED).replace(type="multiple_choice", choices=("a", "b"))
    else:
        question = (
            "Among the 1,250 patients seen from 2015 to 2020, what is the mean effect of the treatment?"
        )
        made = task(number, TRUTHS[number % 4], question)
    return made.replace(id=f"causal-inference-benchmark-{number}-average-treatment-effect")


async def _ends(task):
    """Right, wrong with the truth deep in its output, wrong by its sign, refused, failed, and a search."""
    truth, other = (task.truth, "B") if task.choices else (task.truth, str(-float(task.truth)))
    rows = [f"region_{n:<6} 2019   {n + 40}.12345678   {n + 50}.87654321   {n + 2000}" for n in range(60)]
    rows[45] = f"effect {truth}"
    first = step(0, f"I will group the rows.\n{code(_CELL)}", code=_CELL, output="\n".join(rows))
    wrong = await graded(task, first, f"The answer is {'B' if task.choices else '98765.4321'}.")
    said = {"step": 0, "quote": "table.groupby(['region', 'year'])", "sentence": "It groups by year too."}
    basis = basis_of(task, wrong.answer, wrong.correct, wrong.score)
    why = Explanation(cause="wrong_method", model=VARIANTS[0], episode="", basis=basis, **said)
    silent = await graded(task)
    verdict = Verdict(score=0.5, summary="A wrong filter.", probes=(Probe(text="Count.", code=_CELL),))
    branches = [step(n, f"The answer is {truth}.", parent=0, branch=n, verdict=verdict) for n in (1, 2)]
    return [
        await graded(task, first, f"The answer is {truth}."),
        wrong.replace(explanation=why),
        await graded(task, f"The answer is {other}."),
        silent.replace(stop_reason="filtered", stop_message=REFUSED),
        type(silent)(
            **silent.model_dump(include={"id", "task_id", "variant", "repeat", "seed"}),
            status="error",
            error=FAILED,
        ),
        await graded(task, first, *branches, final_step=2),
    ]


async def crowded_run(store, name, tasks=4, variants=VARIANTS, repeats=3):
    """The first task's episodes end in the order of `_ends`, and each later task begins one further on."""
    made = [crowded_task(number) for number in range(tasks)]
    ends = [await _ends(each) for each in made[:4]]
    usage = {"programmer": Usage(calls=12, prompt=1_234_567, completion=89_012, cost=12.3456)}
    episodes = []
    for number, each in enumerate(made):
        for place, (variant, repeat) in enumerate(itertools.product(variants, range(repeats))):
            end, name_of = ends[number % 4][(number + place) % 6], episode_id(each.id, variant, repeat)
            why = end.explanation and end.explanation.replace(episode=name_of)
            where = {"id": name_of, "task_id": each.id, "variant": variant, "repeat": repeat}
            episodes.append(end.replace(**where, explanation=why, usage=usage, time=1234.5))
    await put_run(store, name, made, episodes)
    return [episode.id for episode in episodes]
