"""One reviewer's view of a run. All that a link can learn is chosen here, field by field.

A link hides the run's name, ids, variants, grades, diagnoses, strata, hidden reasoning, advice, time and
tokens. It cannot hide that the snippet is cut around the answer that a grader chose, nor a model's habits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from common.records.base import digest
from common.records.episodes import Episode, Step
from common.records.labels import Label, Slot, current_labels, name_key
from common.records.runs import Run
from common.records.tasks import Task
from common.store.invitations import Invitation
from common.store.reviewing import SnippetVerdict
from gradeq.analysis.calibration import at_present_tolerance
from gradeq.analysis.data import Json
from gradeq.dashboard.disputes import disagreements
from gradeq.dashboard.review_queue import Queue
from gradeq.dashboard.run_index import RunIndex
from gradeq.review.accepted import accepted_range
from gradeq.review.labels import NOTHING_SAID

_SHOWN = {"correct", "answer", "note", "snippet_verdict", "blind"}


def browser_key(run: Run, episode: str) -> str:
    """How a browser remembers that it has shown an episode's grades. A reviewer can read nothing from it."""
    return digest(run.name, run.created, episode)[:16]


def shown_steps(episode: Episode) -> list[Step]:
    """What the graders may read. A reviewer counts them anew: gaps in the numbers would tell of search."""
    return [step for step in episode.path() if step.kind != "advice"]


@dataclass(frozen=True)
class Review:
    invitation: Invitation
    index: RunIndex
    queue: Queue
    snippet_verdicts: Sequence[SnippetVerdict]
    """Of all the run's reviewers."""

    @property
    def settles(self) -> bool:
        return self.invitation.scope == "disputes"

    def slot(self, episode: str) -> Slot:
        return Slot(episode, None, self.invitation.by, name_key(self.invitation.reviewer), self.settles)

    @cached_property
    def _history(self) -> list[Label]:
        who = self.invitation.by, name_key(self.invitation.reviewer)
        return [it for it in self.index.labels if (it.by, name_key(it.reviewer)) == who]

    def _standing(self, *, steps: bool = False) -> list[Label]:
        """A link that settles knows only the reviewer's settlements, and any other only their labels."""
        return [it for it in current_labels(self._history, steps=steps) if it.settles == self.settles]

    @cached_property
    def done(self) -> dict[str, Label]:
        """The reviewer's current labels in this queue, by episode, oldest first."""
        counting = {it.slot for it in at_present_tolerance(self._history, self.index.task_of)[0]}
        own = (it for it in self._standing() if it.slot in counting)
        return {it.episode_id: it for it in own if it.episode_id in self.queue.places}

    def lapsed(self, episode: str) -> bool:
        """Whether the reviewer's label counts no longer, because the truth has been corrected."""
        return episode not in self.done and any(it.episode_id == episode for it in self._standing())

    @cached_property
    def _snippets(self) -> dict[str, SnippetVerdict]:
        return {
            it.slot.episode_id: it for it in self.snippet_verdicts if it.slot == self.slot(it.slot.episode_id)
        }

    @cached_property
    def begun(self) -> dict[str, SnippetVerdict]:
        """The reviewer's verdicts on snippets that await a label, by episode."""
        waiting = (self._snippets.keys() & self.queue.places.keys()) - self.done.keys()
        return {episode: it for episode in waiting if not (it := self._snippets[episode]).undone}

    def asks_for_snippet(self, episode: str) -> bool:
        """It is asked once, unless the reviewer takes the verdict back."""
        if episode in self.done or episode in self.begun:
            return False
        return episode in self._snippets or not self._last_said(episode)

    def last_action(self) -> Label | SnippetVerdict | None:
        actions: list[Label | SnippetVerdict] = [*self.done.values(), *self.begun.values()]
        return max(actions, key=lambda it: it.time, default=None)

    def in_words(self, action: Label | SnippetVerdict) -> str:
        kind = "settlement" if self.settles else "label"
        verdict = {True: "Right", False: "Wrong", None: "Not sure"}[action.correct]
        place = self.queue.places[action.slot.episode_id] + 1
        if isinstance(action, SnippetVerdict):
            return f"your verdict “{verdict}” on the snippet of episode {place:,}"
        return f"your {kind} “{verdict}” on episode {place:,}"

    def code(self, episode: str) -> str:
        return self.queue.codes[self.queue.places[episode]]

    def next_code(self, after: str | None = None) -> str | None:
        """The first without a label after this episode, round the end."""
        codes, start = self.queue.codes, self.queue.places[after] + 1 if after else 0
        turn = (codes[(start + n) % len(codes)] for n in range(len(codes)))
        return next((code for code in turn if self.queue.episodes[code] not in self.done), None)

    def progress(self) -> Json:
        counts = {"total": len(self.queue.codes), "labelled": len(self.done)}
        return {"reviewer": self.invitation.reviewer, **counts, "next": self.next_code()}

    def listed(self, label: Label) -> Json:
        """A line of the reviewer's list of their labels."""
        row = self.index.episodes.get(label.episode_id)
        return label.model_dump(include=_SHOWN) | {
            "code": self.code(label.episode_id),
            "place": self.queue.places[label.episode_id] + 1,
            "question": self.index.tasks[row.task_id].title if row else "",
        }

    def _own(self, episode: str) -> list[Label]:
        own = (it for it in self._history if (it.episode_id, it.settles) == (episode, self.settles))
        return sorted(own, key=lambda it: it.time)

    def _last_said(self, episode: str) -> Label | None:
        """Even if it was undone: the form starts from it."""
        said = (it for it in reversed(self._own(episode)) if it.correct is not None and not it.undo)
        return self.done.get(episode) or next(said, None)

    def _scores(self, episode: str) -> dict[int | None, float | None]:
        return {it.step: it.score for it in self._standing(steps=True) if it.episode_id == episode}

    def _scores_shown(self, episode: str) -> dict[int | None, float | None]:
        """Those that were undone with their label are offered again."""
        said = None if episode in self.done else self._last_said(episode)
        undone = {it.step: it.score for it in self._own(episode) if said and it.time == said.time}
        return self._scores(episode) | undone

    def _others(self, episode: str) -> list[Label]:
        history = (
            [label for label in self.index.labels if label.episode_id == episode] if self.settles else []
        )
        found = disagreements(self.index, history)
        return [label for each in found if each.by == self.invitation.by for label in each.consensus.said]

    def item(self, task: Task, episode: Episode, *, reveal: bool) -> Json:
        code, said = self.code(episode.id), self._last_said(episode.id)
        figures, scores = (
            f"/review/{self.invitation.secret}/items/{code}/figures",
            self._scores_shown(episode.id),
        )
        return {
            "code": code,
            "place": self.queue.places[episode.id] + 1,
            **task.model_dump(include={"question", "context", "type", "choices", "truth"}),
            "rtol": self.index.tasks[task.id].rtol,
            "rule": self.index.tasks[task.id].rule_in_words,
            "accept": self.index.tasks[task.id].accept,
            "accepted_range": accepted_range(self.index.tasks[task.id]),
            "by_grader": self.index.tasks[task.id].decider is not None,
            "snippet": episode.snippet,
            "steps": [
                {
                    **step.model_dump(include={"text", "code", "output", "error"}),
                    # The nudge's words would tell its mode, which is part of the variant.
                    "nudged": step.kind == "nudge",
                    "figures": [f"{figures}/{place}/{n}" for n in range(len(step.figures))],
                    "score": scores.get(step.index),
                }
                for place, step in enumerate(shown_steps(episode))
            ],
            "labelled": episode.id in self.done,
            "last_label": said and said.model_dump(include=_SHOWN),
            "times_saved": sum(not it.undo for it in self._own(episode.id)),
            "other_labels": [
                it.model_dump(include={"reviewer", "correct", "answer", "note"})
                for it in self._others(episode.id)
            ],
            "revealed": self._revealed(episode) if reveal and episode.id in self.done else None,
        }

    def _revealed(self, episode: Episode) -> Json:
        """Only after the label. Even then, an explanation is for triage alone, which estimates nothing."""
        grades = {
            name: grade.model_dump(include={"answer", "match"}) for name, grade in episode.grades.items()
        }
        shown = episode.model_dump(include={"variant", "answer", "correct", "diagnosis"}) | {"grades": grades}
        if self.invitation.scope == "triage" and (it := episode.current_explanation):
            places = {step.index: place for place, step in enumerate(shown_steps(episode), 1)}
            step = places.get(it.step) if it.episode == episode.id else None
            said = it.model_dump(include={"cause", "quote", "sentence", "change", "model"})
            shown["explanation"] = said | {"step": step}
        return shown

    def label(self, episode: str, said: Json, scores: Mapping[int, float | None]) -> list[Label]:
        """`scores` is by the steps' own indices. A snippet's verdict is given once, before the transcript."""
        who = self.invitation.model_dump(include={"reviewer", "by"})
        label = Label(episode_id=episode, settles=self.settles, time=0, **who, **said)
        if first := self.begun.get(episode):
            label = label.replace(snippet_verdict=first.correct)
        elif earlier := self._last_said(episode):
            label = label.replace(snippet_verdict=earlier.snippet_verdict)
        on_step, before = label.replace(**NOTHING_SAID), self._scores(episode)
        return [
            label,
            *(on_step.replace(step=n, score=it) for n, it in scores.items() if it != before.get(n)),
        ]
