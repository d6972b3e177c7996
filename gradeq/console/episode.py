"""Print an episode for a terminal."""

import textwrap

from common.records.agents import PROGRAM_END
from common.records.episodes import Episode, Grade, Step
from common.records.explanations import CAUSES
from common.records.tasks import Task
from common.wording import shorten, unstated_choices
from gradeq.console.terminal import out, plain, print_table

_REASON = 120
"""A longer one, such as a traceback, stands whole below the table."""


def print_episode(task: Task, episode: Episode) -> None:
    facts = (episode.status, episode.outcome, episode.stop_reason and f"stopped: {episode.stop_reason}")
    out.print(plain(f"{episode.id}  {', '.join(filter(None, facts))}, {episode.time:.1f} s"), style="bold")
    _block("Question", task.question)
    _block("Options", "\n".join(unstated_choices(task.question, task.choices)))
    for step in episode.steps:
        _print_step(step)
    out.print()
    _block("The provider's message", episode.stop_message, "yellow")
    _block("Outputs", "\n".join(f"{file.name} ({file.size:,} bytes)" for file in episode.outputs))
    _block("Not kept", "\n".join(episode.outputs_left_out), "yellow")
    if episode.grades:
        rows = (
            (name, grade.answer or "-", _result(grade), shorten(grade.reason, _REASON))
            for name, grade in episode.grades.items()
        )
        print_table(("grader", "answer", "result", "why"), rows)
    for name, grade in episode.grades.items():
        _block(name, grade.reason if len(grade.reason) > _REASON or "\n" in grade.reason else None)
        for each in grade.criteria:
            _block(plain(f"{each.score * each.points:g} of {each.points:g} for {each.text}"), each.reason)
    verdict = {True: "correct", False: "wrong", None: "no grade"}[episode.correct]
    if task.truth is None and (task.open_ended or episode.score is not None):
        said = "Score " + ("none" if episode.score is None else f"{episode.score:.3g}")
    else:
        said = f"Answer {episode.answer or 'none'}, truth {task.truth or 'withheld'}"
        said += "" if episode.score in (None, episode.correct) else f", score {episode.score:.3g}"
    out.print(plain(f"\n{said}: {verdict}."), style="bold")
    _block("Match rule", episode.rule)
    _block("Also right", "; ".join(task.accept))
    _block("Diagnosis", ", ".join(episode.diagnosis))
    _block("Note", "No code printed this answer." if episode.unprinted else None)
    _block("Note", "It is right, but no code ran: it may be memorised." if episode.no_code else None)
    _block("Error", episode.error, "red")
    _block("Verifier's error", episode.verifier_error, "red")
    _block("Explainer's error", episode.explainer_error, "red")
    _print_explanation(episode)


def _print_explanation(episode: Episode) -> None:
    if not (it := episode.current_explanation):
        _block("Note", "Its explanation is of an earlier grade or truth." if episode.explanation else None)
        return
    read = "" if it.episode == episode.id else f" of {it.episode}, which gave the same answer"
    said = f"{CAUSES[it.cause]}. {it.sentence}\nStep {it.step}{read}: {it.quote}"
    _block(plain(f"Why it failed, in the opinion of the model {it.model}"), said, "magenta")
    if change := it.change:
        title = f"{'Reproduced' if change.reproduced else 'Not reproduced'} ({change.reason})"
        _block(plain(title), f"{change.description}\n{change.code}\n-> {change.output}".strip())


def _result(grade: Grade) -> str:
    mark = {True: "match", False: "no match", None: "-"}[grade.match]
    return mark if grade.score in (None, grade.match) else f"{mark}, {grade.score:.3g}"


def _print_step(step: Step) -> None:
    branch = "" if step.parent in (None, step.index - 1) else f", after step {step.parent}"
    ending = "" if step.finish_reason == "stop" else f", {step.finish_reason}"
    is_end = step.request == PROGRAM_END
    kind = "the program's end" if is_end else step.kind
    heading = f"\nStep {step.index}: {kind}{branch} ({step.time:.1f} s, {step.tokens.total:,} tokens{ending})"
    out.print(plain(heading), style="bold cyan")
    _block("Nudge", step.prompt if step.kind == "nudge" else None, "yellow")
    _block("Reasoning, not graded", step.reasoning, "dim")
    _block("It printed" if is_end else "Reply", step.text)
    _block("Output", step.output, "green")
    _block("Its stderr" if is_end else "Warnings", step.stderr, "dim")
    _block("Error", step.error, "red")
    _block("Figures", ", ".join(step.figures))
    if step.verdict:
        for probe in step.verdict.probes:
            _block("Probe", probe.code and f"{probe.code}\n-> {probe.output}", "dim")
        _block(f"Verdict {step.verdict.score:g}", step.verdict.summary or "(no summary)", "magenta")


def _block(title: str, text: str | None, style: str | None = None) -> None:
    if text:
        out.print(f"{title}:", style="dim")
        out.print(textwrap.indent(plain(text.rstrip()), "  "), style=style)
