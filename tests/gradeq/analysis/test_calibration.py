from collections import Counter
from statistics import fmean

import pytest

from common.errors import InputError
from common.records.labels import consensus_by_episode, current_labels
from gradeq.analysis.calibration import calibrate, corrected_accuracy, expansions, reviewer_agreement
from gradeq.analysis.rows import Row
from gradeq.report.files import write_report
from gradeq.review.audit import draw_audit


def rows(count=200, variants="a"):
    return [
        Row(f"{variant}{n}", str(n), str(n), variant, n % 4 > 0, n % 10 == 0, {"final": n % 4 > 0})
        for variant in variants
        for n in range(count)
    ]


def test_a_reviewers_last_word_stands_and_can_be_withdrawn(build):
    history = [
        build.label("x", False, time=2),
        build.label("x", True, time=1),
        build.label("y", True, time=1),
        build.label("y", None, time=2),
        build.label("x", None, step=1, score=0, time=3),
    ]
    assert current_labels(history) == [history[0]]
    assert current_labels(history, steps=True) == [history[4]]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("TT", (True, False)),
        ("TF", (None, True)),
        ("TFT", (True, True)),
        ("TfT", (False, False)),
        ("ft", (True, False)),
    ],
)
def test_a_settlement_beats_a_majority_and_a_tie_decides_nothing(build, said, expected):
    history = [
        build.label("x", mark in "Tt", reviewer=str(n), settles=mark.islower()) for n, mark in enumerate(said)
    ]
    found = consensus_by_episode(history, "person")["x"]
    assert (found.label and found.label.correct, found.disputed) == expected


def test_kappa_ignores_what_a_reviewer_settled_later(build):
    history = [build.label(str(n), n < 2) for n in range(4)] + [
        build.label(str(n), n < 1, reviewer="r2") for n in range(4)
    ]
    history += [build.label("1", False, settles=True, time=9), build.label("1", True, by="model")]
    [found] = reviewer_agreement(history)
    assert (found["both"], found["agree"], found["kappa"]) == (4, 3, 0.5)


def test_people_and_models_are_calibrated_apart(build):
    history = [build.label(row.id, True, by="model") for row in rows()] + [build.label("a0", False)]
    found = calibrate(rows(), history, [])
    assert (found["model"]["basis"], found["model"]["variants"][0]["accuracy"]) == (
        "census",
        pytest.approx(1),
    )
    assert (found["person"]["basis"], found["person"]["variants"][0]["accuracy"]) == ("unsampled", None)


def test_an_audit_records_the_true_chance_of_each_draw():
    population = rows(40)
    audits = [draw_audit(population, 12, seed, 0) for seed in range(600)]
    seen = Counter(draw.episode_id for audit in audits for draw in audit.draws)
    chances = {draw.episode_id: draw.probability for audit in audits for draw in audit.draws}
    assert {episode: count / 600 for episode, count in seen.items()} == pytest.approx(chances, abs=0.07)
    assert len(chances) == sum(audits[0].strata.values()) == 40


@pytest.mark.parametrize(("size", "strata"), [(1, 1), (4, 2), (8, 4), (16, 8), (1000, 8)])
def test_an_audit_has_the_finest_strata_that_it_can_fill(size, strata):
    audit = draw_audit(rows(variants="ab"), size, 0, 0)
    assert len(audit.draws) == min(size, 400)
    assert len({draw.stratum for draw in audit.draws}) == len(audit.strata) == strata


def test_a_larger_audit_contains_a_smaller_and_mixes_the_strata():
    small, large = (draw_audit(rows(), size, 7, 0).draws for size in (20, 60))
    assert {draw.episode_id for draw in small} < {draw.episode_id for draw in large}
    assert len({draw.stratum for draw in large[:10]}) > 1


def test_each_larger_audit_contains_the_last_even_where_it_could_fill_finer_strata():
    population = rows(variants="abc")
    for seed in range(8):
        audits = [draw_audit(population, 1 + seed, seed, 0)]
        for size in (10, 12, 24, 25, 90):
            audits.append(draw_audit(population, size, seed, size, audits))
            assert audits[-2].episodes < audits[-1].episodes
            assert len(audits[-1].draws) == size


def test_an_audit_that_grows_with_the_run_keeps_its_draws_and_its_estimate_stays_fair():
    """The later episodes are misgraded far more often, and a regrade has moved some of the earlier."""
    before = rows(60)
    after = [row._replace(correct=True) if n % 8 == 0 else row for n, row in enumerate(rows(180))]
    truth = {row.id: row.correct and (n < 60 or n % 3 == 0) for n, row in enumerate(after)}
    estimates = []
    for seed in range(300):
        small = draw_audit(before, 30, seed, 0)
        large = draw_audit(after, 40, seed, 1, [small])
        assert small.episodes < large.episodes
        assert large.size == 40
        assert not expansions(large, dict.fromkeys(small.episodes, True)), "they say nothing of the later"
        estimates.append(corrected_accuracy(after, truth, expansions(large, truth)))
    true = fmean(truth.values())
    assert fmean(each.value for each in estimates) == pytest.approx(true, abs=0.012)
    assert fmean(each.low <= true <= each.high for each in estimates) > 0.93


def test_ties_are_named_with_what_settling_them_could_do(build):
    population = rows(14)
    history = [build.label(row.id, row.correct, blind=row.id != "a13") for row in population]
    history += [build.label(row.id, not row.correct, reviewer="r2") for row in population[:4]]
    history += [build.label("a0", False, reviewer="r3")]
    found = calibrate(population, history, [draw_audit(population, 14, 0, 0)])["person"]
    assert (found["disputed"], found["tied"], found["not_blind"]) == (4, 3, 1)
    assert [tuple(each.values()) for each in found["disputes"]] == [
        *((name, True) for name in ("a1", "a2", "a3")),
        ("a0", False),
    ]
    [variant] = found["variants"]
    assert (variant["if_ties_wrong"], variant["if_ties_right"]) == pytest.approx((7 / 14, 10 / 14))


@pytest.mark.parametrize(("version", "stands"), [(1, [True]), (2, [False, True])])
def test_a_label_leaves_a_settlement_standing_unless_it_was_stored_when_it_ended_one(build, version, stands):
    history = [
        build.label("x", True),
        build.label("x", False, settles=True, time=1),
        build.label("x", True, time=2, version=version),
    ]
    assert [label.correct for label in current_labels(history)] == stands


def test_spellings_of_a_name_are_one_reviewer(build):
    labels = [
        build.label("0:a:0", False, reviewer="Zoë Kim"),
        build.label("0:a:0", True, reviewer="zoe\u0308  KIM", time=1),
        build.label("0:a:0", True, reviewer="bo"),
    ]
    found = write_report(build.folder(build.episodes("1"), labels=labels))["calibration"]["person"]
    assert found["disputed"] == 0
    assert [(each["first"], each["second"]) for each in found["reviewers"]] == [("Zoë Kim", "bo")]


def test_nothing_graded_means_nothing_to_audit():
    with pytest.raises(InputError, match="nothing to audit"):
        draw_audit([Row("x", "0", "0", "a", None)], 5, 0, 0)


def test_weights_undo_the_oversampling_of_doubtful_episodes(build):
    audit = draw_audit(rows(), 30, 0, 0)
    truth = {row.id: row.correct or row.uncertain for row in rows()}
    history = [build.label(draw.episode_id, truth[draw.episode_id]) for draw in audit.draws]
    found = calibrate(rows(), history, [audit])["person"]
    assert found["variants"][0]["accuracy"] == pytest.approx(160 / 200)
    assert found["graders"]["final"]["recall"] == pytest.approx(150 / 160)

    picked = [
        build.label(row.id, False) for row in rows() if row.id not in {each.episode_id for each in history}
    ][:50]
    with_picked = calibrate(rows(), history + picked, [audit])["person"]
    assert (with_picked["variants"], with_picked["graders"]) == (found["variants"], found["graders"])
    assert with_picked["outside"]["labelled"] == 50


def test_a_part_of_an_audit_counts_once_each_stratum_has_a_label(build):
    audit = draw_audit(rows(), 40, 0, 0)
    one_each = {draw.stratum: build.label(draw.episode_id, "pass" in draw.stratum) for draw in audit.draws}
    history = list(one_each.values())
    assert calibrate(rows(), history[1:], [audit])["person"]["variants"][0]["accuracy"] is None
    found = calibrate(rows(), history, [audit, draw_audit(rows(), 8, 99, 5)])["person"]
    assert (found["audit"]["id"], found["variants"][0]["accuracy"]) == (audit.id, pytest.approx(0.75))


def test_labels_follow_a_change_of_tolerance_by_the_answer_that_was_read(build):
    labels = [
        build.label("0:a:0", True, answer="10.2"),
        build.label("1:a:0", True, answer="10.01"),
        build.label("2:a:0", False),
        build.label("3:a:0", True),
    ]
    summary = write_report(build.folder(build.episodes("0 1 0 1"), labels=labels, rtol=0.01))
    assert [summary["graders"]["final"][key] for key in ("tp", "fp", "fn", "tn")] == [2, 0, 0, 2]
    assert summary["stale_labels"] == 1


def test_a_score_on_a_step_does_not_hide_that_the_label_beside_it_is_stale(build):
    labels = [build.label("0:a:0", True), build.label("0:a:0", None, step=0, score=1)]
    summary = write_report(build.folder(build.episodes("1"), labels=labels, rtol=0.01))
    assert summary["stale_labels"] == 1
