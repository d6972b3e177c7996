"""ScienceAgentBench's scorer: each task's own evaluation program, with figures scored by our judge."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from statistics import fmean

from common.prompts import render
from common.records.episodes import Grade
from common.replies.code import code_of
from grading.graders.rubric import MAX_IMAGE_BYTES, image_part
from grading.graders.work import NoGrade, Work, result_of, scored
from grading.judge import ATTEMPTS, Failure
from grading.programs import Call, Sandbox

SECONDS = 900
SAMPLES = 3
_SCORE = re.compile(r"score\W{0,6}(\d{1,3}(?:\.\d+)?)\b", re.IGNORECASE)


async def missing_libraries(sandbox: Sandbox, programs: Mapping[str, Path]) -> dict[str, list[str]]:
    """What each of these files of the archive imports and the sandbox lacks. Raises NoGrade."""
    provided = ["benchmark", "gpt4_visual_judge", *(PurePosixPath(name).stem for name in programs)]
    call = Call("find_modules", {"programs": list(programs), "provided": provided}, programs, SECONDS)
    return dict(result_of(await sandbox.run(call))["missing"])


async def grade(work: Work) -> dict[str, Grade]:
    task, data = work.task, await work.files.stored(work.task.files)
    outputs, problem = await _outputs(work, data)
    if problem or task.outputs[0] not in outputs:
        reason = problem or " ".join([f"{task.outputs[0]} was not saved.", *work.episode.outputs_left_out])
        return {"official": scored(0, reason, valid=False)}

    async def score_figure(predicted: object, gold: object) -> tuple[list[str], float]:
        return await _score_figure(work, predicted, gold)

    module = ".".join(PurePosixPath(task.gold_files[0].name).with_suffix("").parts)
    files = data | outputs | await work.files.stored(task.gold_files)
    ran = await work.call(
        "call_evaluation", {"module": module}, files, SECONDS, tools={"score_figure": score_figure}
    )
    result = result_of(ran)
    return {"official": scored(result.get("success") is True, str(result.get("log")), valid=True)}


async def _outputs(work: Work, data: dict[str, Path]) -> tuple[dict[str, Path], str | None]:
    """Those that the agent wrote. If it had no session, they are what its last program writes."""
    if work.episode.outputs or work.has_session:
        return await work.files.outputs(), None
    if not (code := next(filter(None, (code_of(step.text) for step in work.steps[::-1])), None)):
        return {}, "The reply holds no program."
    ran = await work.call("run_program", {"code": code}, data, SECONDS, outputs=work.task.outputs)
    error = ran.result.get("error") if isinstance(ran.result, dict) else ran.failure or "no result"
    if str(error).startswith("ModuleNotFoundError"):
        # The benchmark installs what a program imports.
        raise NoGrade(f"The agent's program raised {error}. Give --python an environment that has it.")
    if error and isinstance(ran.result, dict) and ran.result.get("wanted_network"):
        # The benchmark lets a program download what it needs.
        raise NoGrade(f"The agent's program needs the network, and the sandbox has none. It raised {error}")
    if ran.left_out and not error:
        # Unlike an agent here, whoever wrote the program was not told of the limits.
        raise NoGrade(f"The program's output {ran.left_out[0]}")
    return await work.files.hold(ran.outputs), f"The program failed: {error}" if error else None


async def _score_figure(work: Work, predicted: object, gold: object) -> tuple[list[str], float]:
    ours, theirs = map(_content, (predicted, gold))
    if max(len(ours), len(theirs)) > MAX_IMAGE_BYTES or not image_part(theirs):
        raise NoGrade(f"The judge takes PNG, JPEG and GIF figures of up to {MAX_IMAGE_BYTES:,} bytes.")
    if not image_part(ours):
        return ["The agent's figure is not an image."], 0
    prompt = {"type": "text", "text": render(work.run.prompts, "figure")}
    messages = [{"role": "user", "content": [prompt, image_part(ours), image_part(theirs)]}]
    replies, scores = [], []
    for sample in range(SAMPLES + ATTEMPTS - 1):
        if isinstance(reply := await work.ask(messages, sample), Failure):
            raise NoGrade(reply.message)
        if (found := _SCORE.findall(reply)) and float(found[-1]) <= 100:
            replies.append(reply)
            scores.append(float(found[-1]))
        if len(scores) == SAMPLES:
            return replies, fmean(scores)
    raise NoGrade("The judge gave no valid score for the figure.")


def _content(encoded: object) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(str(encoded))
    return b""
