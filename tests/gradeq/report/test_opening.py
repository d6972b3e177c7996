"""What the report says before anything is unfolded."""

import re
from html import unescape

import pytest

from common.records.episodes import Usage
from common.records.explanations import Explanation
from common.records.labels import Audit, Draw
from common.records.runs import Variant
from gradeq.report.files import write_report


def opening(folder):
    write_report(folder)
    page = (folder.path / "report.html").read_text("utf-8")
    assert not re.search(r"\b(None|nan|inf)\b(?! of)", page.split("<body>")[1])
    shown = page.split('class="answer">')[1].split("<details")[0]
    return " ".join(unescape(re.sub("<[^>]+>", "", shown.replace("<td", " <td"))).split())


@pytest.mark.parametrize(
    ("marks", "said"),
    [
        ("1", "a scored 100.0% on 1 task (95% interval 17% to 100%). That is too few tasks"),
        ("-- -- --", "3 of 3 tasks failed, in every episode. a gave no answer in any graded episode."),
        ("E E U", "no accuracy to report. No episode has a grade"),
        ("1C 0E", "a scored 50.0% incomplete on 2 tasks"),
        (
            "1Q 0Q",
            "2 of 4 episodes have no grade (queued: 2). Had they all failed or all passed, a would score "
            "25.0% or 75.0%. This page was written before the run had ended.",
        ),
        ("0 1 C", "1 of 2 scored tasks failed."),
        ("11 11", "Nothing: every graded episode is right. StabilityIt is perfectly stable"),
        ("10 11", "It is unstable on 1 of 2 tasks"),
    ],
)
def test_one_variant(build, marks, said):
    assert said in opening(build.folder(build.episodes(marks)))


def test_stability_allows_for_unequal_repeats(build):
    marks = {"a": "110 10 11", "b": "10 10 10 11 11 11", "c": "10 10 1 1 1", "d": "11 11"}
    episodes = [each for name in marks for each in build.episodes(marks[name], name)]
    assert "The least steady, c, is unstable on 2 of 2 tasks" in opening(build.folder(episodes))
    said = opening(build.folder(build.episodes(marks["a"]), name="one"))
    assert "Single repeats score from 67% to 100%." in said


def test_runs_with_nothing_to_score_say_why(build):
    assert "no episodes yet" in opening(build.folder([], [build.task(0)], variants=[Variant(name="a")]))
    assert "withheld" in opening(
        build.folder([build.episode(0, "1", correct=None)], [build.task(0, truth=None)])
    )


def test_the_better_variant_is_named_first_whichever_ran_first(build):
    good, bad = build.episodes("1 " * 15 + "0 " * 5, "good"), build.episodes("1 " * 5 + "0 " * 15, "bad")
    first, second = (opening(build.folder(episodes))[:150] for episodes in (good + bad, bad + good))
    assert first == second
    assert first.startswith("good is better than bad by 50.0 points on the same 20 tasks (95% interval +")


def test_of_many_variants_the_top_two_are_compared_though_neither_is_the_baseline(build):
    passes = {"base": 2, "b": 5, "second": 17, "c": 6, "best": 18}
    folder = build.folder(
        [each for name, n in passes.items() for each in build.episodes("1 " * n + "0 " * (20 - n), name)]
    )
    said = opening(folder)
    assert said.startswith("The run does not show whether best or second is better. The first leads by 5.0")
    assert "2 of the 4 comparisons with base show a difference" in said
    assert "The highest scorer is better than base." in said


def test_failed_tasks_come_worst_first_with_their_commonest_answer_and_why(build):
    why = Explanation(
        cause="wrong_data", step=0, quote="q", sentence="s", model="m", episode="2:a:2", basis=""
    )
    episodes = [
        *build.episodes("111 11-"),
        build.episode(2, "0", answer="7"),
        build.episode(2, "0", repeat=1),
        build.episode(2, "0", repeat=2, explanation=why),
        build.episode(3, "0", answer="-10", diagnosis=("sign",)),
        build.episode(4, "-", stop_reason=None),
    ]
    said = opening(build.folder(episodes))
    assert "4 of 5 tasks failed at least once, 3 of them in every episode." in said
    assert (
        "2 What is value 2? 10 20 3 of 3 Wrong data or filter "
        "3 What is value 3? 10 -10 1 of 1 Has the other sign "
        "4 What is value 4? 10 – 1 of 1 Came to no answer "
        "1 What is value 1? 10 – 1 of 3 No clear answer after the last nudge"
    ) in said


def test_a_long_question_is_not_cut_inside_a_number(build):
    task = build.task(0, question="Why " * 33 + "is 0.08125 the level?")
    assert "Why is … 10 20" in opening(build.folder(build.episodes("0"), [task]))


def test_cost_is_an_episodes_that_ran_and_says_when_it_is_not_known(build):
    def run(cost):
        used = {"programmer": Usage(calls=1, prompt=900, completion=100, cost=cost)}
        episodes = [build.episode(0, "1", usage=used), build.episode(1, "C")]
        return opening(build.folder(episodes, variants=[Variant(name="a")]))

    assert "The episodes record $0.50 for 1,000 tokens. An episode cost $0.50 on average." in run(0.5)
    assert "1,000 tokens, at an unknown price" in run(None)


def test_an_episode_that_was_cut_short_counts_in_the_cost_but_does_not_lower_the_mean(build):
    def used(cost):
        return {"programmer": Usage(calls=1, prompt=100, cost=cost)}

    episodes = [build.episode(0, "1", usage=used(0.5)), build.episode(1, "C", usage=used(0.1))]
    said = opening(build.folder(episodes, variants=[Variant(name="a")]))
    assert "record $0.60 for 200 tokens. An episode cost $0.50 on average." in said


def test_trust_gives_precision_with_its_interval_and_names_open_disputes(build):
    episodes = build.episodes("1 " * 10 + "0 " * 4)
    labels = [build.label(each.id, each.correct and each.task_id != "0") for each in episodes]
    said = opening(build.folder(episodes, labels=labels))
    assert "are right, is 90.0% (" in said and "dispute" not in said

    ties = [build.label(episode, False, reviewer="r2") for episode in ("1:a:0", "2:a:0")]
    said = opening(build.folder(episodes, labels=labels + ties))
    assert "2 disputes are open. These figures leave out 2 ties." in said
    assert "could be from 50.0% to 64.3%. 1:a:0 2:a:0" in said


def test_trust_says_what_the_labels_do_not_cover(build):
    episodes = build.episodes("1 1 1 1")
    draws = [Draw(episode_id=f"{n}:a:0", stratum="all", probability=1) for n in range(2)]
    audit = Audit(id="early", seed=0, time=0, strata={"all": 2}, draws=draws)
    labels = [build.label("0:a:0", True, reviewer=name, blind=False) for name in ("kim", "bo")]
    labels.append(build.label("1:a:0", True, rtol=0.5))
    said = opening(build.folder(episodes, labels=labels, audits=[audit]))
    assert "drawn from 2 scored episodes, and there are now 4." in said
    assert "1 episode got a label from someone who had seen the grades." in said
    assert "1 label from before a change of truth or tolerance" in said
