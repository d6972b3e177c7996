"""TableBench's scorer. It drops punctuation before it compares, so `3.5` equals `35` and `-4` equals `4`.

Its published ROUGE-L is the middle of a bootstrap, where ours is the mean, so the two differ a little.
"""

import re
import string
from collections import Counter
from decimal import Decimal

from common import long_texts
from common.records.episodes import Grade, Step
from common.tablebench import chart_values, metric_of
from common.wording import counted, shorten
from grading.graders.base import Case
from grading.graders.work import NoGrade, Work, scored
from grading.programs import Ran
from grading.text.turns import split_turns

SECONDS = 15
_FINAL = re.compile(r"Final Answer: (.+)")
_BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_METRICS = {"exact": "exact match", "near": "exact match, or a number within 10%", "rouge": "ROUGE-L"}


async def grade(work: Work) -> dict[str, Grade]:
    if (metric := metric_of(work.task)) == "chart":
        return await _grade_chart(work)
    if work.episode.metadata.get("instruction_type") != "PoT":
        # A nudge asks for the bare answer, so the line may stand in an earlier reply.
        line = next(filter(None, map(_FINAL.search, work.replies)), None)
        return {"official": await _grade_text(work, line[1] if line else "")}
    ran, problem = await _run_last_block(work, None)
    printed = ran.printed.strip() if ran and not problem else ""
    official = await _grade_text(work, line[1] if (line := _FINAL.search(printed)) else printed)
    official = official.replace(valid=not problem, reason=problem or official.reason)
    if metric == "rouge":
        return {"official": official}
    case = Case(work.task, split_turns([Step(index=0, kind="task", text=printed)]), work.run.rules)
    choice, reason = case.extraction.choice, problem or "what the reply's code printed"
    ours = scored(bool(case.matches(choice)), reason, choice.answer if choice else None)
    return {"program": ours.replace(rule=case.rule_in_words(strict=False)), "official": official}


async def _grade_text(work: Work, answer: str) -> Grade:
    metric = metric_of(work.task)
    score = await long_texts.read(len(answer), text_score, answer, work.task.truth or "", metric)
    reason = _METRICS[metric] if answer else "no line has `Final Answer: `"
    return scored(score, reason, shorten(answer, 200) or None)


def text_score(answer: str, truth: str, metric: str) -> float:
    given, wanted = (
        " ".join(re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_PUNCTUATION)).split())
        for text in (answer, truth)
    )
    if metric == "rouge":
        return _rouge_l(*(re.findall("[a-z0-9]+", text) for text in (given, wanted)))
    if not (wanted.isdecimal() and re.fullmatch(r"\d+(e\d\d?)?", given)):
        return given == wanted
    return 10 * abs(Decimal(given) - Decimal(wanted)) <= (Decimal(wanted) if metric == "near" else 0)


def _rouge_l(given: list[str], wanted: list[str]) -> float:
    """The F-measure of their longest common subsequence."""
    longest = [0] * (len(wanted) + 1)
    for word in filter({*wanted}.__contains__, given):
        before = longest.copy()
        for place, other in enumerate(wanted):
            longest[place + 1] = (
                before[place] + 1 if word == other else max(before[place + 1], longest[place])
            )
    return 2 * longest[-1] / (len(given) + len(wanted)) if longest[-1] else 0


async def _grade_chart(work: Work) -> dict[str, Grade]:
    chart, wanted = work.task.covariates.get("chart_type", ""), chart_values(work.task.truth or "") or []
    ran, problem = await _run_last_block(work, chart)
    if chart == "pie" and (total := sum(each or 0 for each in wanted)):
        wanted = [each and each / total for each in wanted]
    if problem or not ran:
        return dict.fromkeys(("chart", "official"), scored(0, problem or "", valid=False))
    # The scorer runs the code twice, and closes no figure in between.
    ours, official = (_compared(ran.result.get(runs), wanted) for runs in ("once", "twice"))
    if official.match != ours.match:
        official = official.replace(reason=f"run twice, {official.reason}")
    # It reads its own verdict from the program's output, so any other output is a failure.
    if official.match and ran.printed.strip():
        official = scored(0, "the code printed something", valid=True)
    return {"chart": ours, "official": official}


def _compared(values: object, wanted: list[float | None]) -> Grade:
    drawn = (
        Counter(each for each in values if isinstance(each, float | None))
        if isinstance(values, list)
        else Counter()
    )
    found = (Counter(each and round(each, 2) for each in wanted) & drawn).total()
    reason = f"it draws {counted(drawn.total(), 'value')}, with {found} of the {len(wanted)} that are wanted"
    return scored(found == len(wanted) == drawn.total(), reason, valid=True)


async def _run_last_block(work: Work, chart: str | None) -> tuple[Ran | None, str | None]:
    """With why it did not run to its end, if it did not."""
    blocks = [
        block for step in work.steps for block in _BLOCK.findall(step.text) or filter(None, [step.code])
    ]
    if not blocks:
        return None, "the reply has no Python block"
    given, table = {"code": blocks[-1], "chart": chart}, await work.files.stored(work.task.files)
    ran = await work.call("run_program", given, table, SECONDS * (2 if chart else 1))
    if ran.failure and ran.failure.splitlines()[-1].startswith("ModuleNotFoundError"):
        raise NoGrade("The sandbox lacks matplotlib. Give --python an environment that has it.")
    if ran.failure or not isinstance(ran.result, dict):
        return ran, ran.failure or "the code gave no result"
    if str(error := ran.result.get("error")).startswith("ModuleNotFoundError: No module named 'pandas'"):
        raise NoGrade("The sandbox lacks pandas. Give --python an environment that has it.")
    return ran, f"the code raised {error}" if error else None
