"""Reviewing and auditing in Chromium, with the slips that people make."""

import pytest
from playwright.sync_api import expect

from common.records.labels import Label
from tests.gradeq.dashboard.crowded import crowded_run
from tests.gradeq.dashboard.made import graded, plain_run, put_run, task
from tests.support.layout import PHONE, check_layout


def history(site, run, *fields):
    return [
        tuple(each[name] for name in fields) for each in site.get(f"/api/runs/{run}/labels").json["labels"]
    ]


def add_labels(site, run, reviewer, verdicts, **fields):
    """`verdicts` is by episode."""
    said = {"reviewer": reviewer, "by": "person", "rtol": 0.03, "time": 1} | fields
    labels = [Label(episode_id=episode, correct=correct, **said) for episode, correct in verdicts.items()]
    site.store(lambda store: store.add_labels(run, labels))


def marks(text):
    """`1` is right and `0` wrong, for the episodes of a plain run."""
    return {f"t{n}:alpha:0": mark == "1" for n, mark in enumerate(text)}


def first_item(site, link):
    return f"{site.url}{link}/items/{site.get('/api' + link).json['next']}"


def press(page, *keys):
    """Each leads to another page."""
    for key in keys:
        with page.expect_navigation():
            page.keyboard.press(key)


@pytest.fixture
def reviewer(site, visitor, request):
    """Opens the first episode of a new plain run, which has the test's name."""

    def begin(**options):
        run = request.node.name[5:60]
        site.store(lambda store: plain_run(store, run, right=3, wrong=0))
        return visitor(first_item(site, site.link(run, "kim")), **options), run

    return begin


def test_drafts_outlast_a_reload_a_skip_and_the_tab(site, reviewer):
    page, run = reviewer()
    press(page, "n")
    page.get_by_label("Note").fill("Check the units")
    page.get_by_label("The answer that you read").fill("3.0")
    page.get_by_label("fixable").check()
    first = page.url

    def check(page):
        expect(page.get_by_label("Note")).to_have_value("Check the units")
        expect(page.get_by_label("The answer that you read")).to_have_value("3.0")
        expect(page.get_by_label("fixable")).to_be_checked()

    page.reload()
    check(page)
    press(page, "ArrowRight", "y")
    expect(page.get_by_label("Note")).to_have_value("")
    press(page, "ArrowLeft")
    check(page)
    closed, page = page, page.context.new_page()
    page.goto(first)
    for typed in ("In two tabs", "Check the units"):
        page.get_by_label("Note").fill(typed)
        expect(closed.get_by_label("Note")).to_have_value(typed)
    closed.close()
    page.goto(first)
    check(page)
    press(page, "y")
    assert history(site, run, "note", "snippet_verdict", "score") == [
        ("Check the units", False, None),
        ("", None, 0.5),
    ]
    page.goto(first)
    expect(page.locator(".draft")).to_be_hidden()


def test_undo_takes_back_the_last_action_and_says_which(site, reviewer):
    page, run = reviewer()
    press(page, "y", "y", "n")
    expect(page.locator("#last")).to_contain_text("“Wrong” on the snippet of episode 2")
    press(page, "u")
    expect(page.locator("#notice")).to_have_text(
        "Took back your verdict “Wrong” on the snippet of episode 2."
    )
    expect(page.locator("#count")).to_have_text("1 of 3 labelled")
    press(page, "y", "n", "u")
    expect(page.locator("#notice")).to_have_text("Took back your label “Wrong” on episode 2.")
    expect(page.locator("#last")).to_contain_text("“Right” on the snippet of episode 2")
    assert history(site, run, "correct", "snippet_verdict") == [(True, True), (False, True), (None, None)]

    press(page, "ArrowLeft", "n", "u")
    expect(page.locator("#notice")).to_have_text("Took back your label “Wrong” on episode 1.")
    expect(page.locator("#given")).to_have_text("Your label: correct")


def test_only_a_deliberate_pick_replaces_the_typed_answer(reviewer):
    page, _ = reviewer()
    press(page, "y")
    answer = page.get_by_label("The answer that you read")
    answer.fill("3.0")
    page.locator(".step .prose").dblclick(position={"x": 8, "y": 8})
    expect(pick := page.get_by_role("button", name="Use “The” as the answer")).to_be_visible()
    expect(answer).to_have_value("3.0")
    pick.click()
    expect(answer).to_have_value("The")
    expect(pick).to_be_hidden()


def test_on_a_phone_a_second_tap_saves_no_label(site, reviewer):
    page, run = reviewer(viewport=PHONE, has_touch=True, is_mobile=True)

    def tap_twice(name):
        page.wait_for_function("() => !document.getAnimations().length")
        box = page.get_by_role("button", name=name).bounding_box()
        place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        with page.expect_navigation():
            page.touchscreen.tap(*place)
        # However late the second tap comes, no verdict is anywhere that the first could have been.
        for other in (each.bounding_box() for each in page.locator(".verdicts button").all()):
            assert other["y"] >= box["y"] + box["height"] or other["y"] + other["height"] <= box["y"]
        page.touchscreen.tap(*place)

    tap_twice("Wrong")
    expect(page.locator(".step")).to_be_visible()
    assert history(site, run) == []
    tap_twice("Wrong")
    expect(page.locator("#snippet")).to_be_visible()
    assert history(site, run, "correct", "snippet_verdict") == [(False, False)]


def test_reviewers_look_over_their_labels_and_those_saved_after_the_grades_are_not_blind(site, reviewer):
    page, run = reviewer()
    expect(page.locator("#accepted")).to_have_text("Accepted: 2.91 to 3.09")
    press(page, "y", "y", "y", "n", "l")
    lines = page.locator("#yours .grade")
    expect(lines.locator(".pill")).to_have_text(["correct", "wrong"])
    lines.nth(1).get_by_role("link").click()
    expect(page.locator("#given")).to_be_visible()
    assert "alpha" not in page.content()
    page.wait_for_load_state()
    press(page, "y", "ArrowLeft")
    with page.expect_navigation():
        page.get_by_role("link", name="Show the automatic grades").click()
    expect(page.locator("#revealed")).to_contain_text("alpha")
    press(page, "n", "l")
    expect(lines.locator(".pill")).to_have_text(["correct", "wrong", "not blind"])
    assert history(site, run, "blind") == [(True,), (True,), (True,), (False,)]
    assert site.get(f"/api/runs/{run}/calibration").json["person"]["not_blind"] == 1


def test_an_owner_who_has_opened_an_episode_does_not_label_it_blind(site, visitor):
    site.store(lambda store: plain_run(store, "peeked", right=2, wrong=0))
    page = visitor(f"{site.url}/runs/peeked/episodes/t1:alpha:0")
    page.goto(first_item(site, site.link("peeked", "kim")))
    press(page, "y", "y", "y", "y")
    assert dict(history(site, "peeked", "episode_id", "blind")) == {"t0:alpha:0": True, "t1:alpha:0": False}


def test_a_settlement_and_a_label_are_separate(site, visitor):
    site.store(lambda store: plain_run(store, "separate", right=2, wrong=2))
    add_labels(site, "separate", "kim", marks("1100"))
    add_labels(site, "separate", "bo", marks("1110"))
    page = visitor(first_item(site, site.link("separate", "Kim", "disputes")))
    press(page, "y", "y")
    page.goto(site.url + site.link("separate", "kim"))
    with page.expect_navigation():
        page.get_by_role("link", name="column 2").click()
    expect(page.locator("#given")).to_have_text("Your label: wrong")
    press(page, "n")
    owner = visitor(f"{site.url}/runs/separate/audit")
    expect(owner.locator(".kappa")).to_have_text("0.50")
    expect(owner.locator("#disputes summary")).to_contain_text("correct settled by kim")
    expect(owner.locator(".corrected")).to_have_text("75.0%")


def test_open_ties_are_named_and_the_owner_settles_them_in_place(site, visitor):
    site.store(lambda store: plain_run(store, "tied", right=10, wrong=4))
    site.post("/api/runs/tied/audits")
    add_labels(site, "tied", "ann", marks("11111111110000"))
    add_labels(site, "tied", "bo", marks("000"), note="Too vague")
    page = visitor(f"{site.url}/runs/tied/audit")
    warning, corrected = page.locator("#calibration-person .warning"), page.locator(".corrected")
    expect(warning).to_contain_text(
        "3 episodes: t0:alpha:0, t1:alpha:0, t2:alpha:0. Until that is settled, 3 ties"
    )
    expect(page.locator("#calibration-person")).to_contain_text("50.0% to 71.4%")
    expect(page.locator("[data-grader=final] .span").first).to_contain_text("% to 100%")

    report = page.context.new_page()
    report.goto(f"{site.url}/runs/tied/files/report.html")
    expect(said := report.locator(".warning", has_text="3 disputes are open")).to_be_visible()
    expect(said).to_contain_text("from 50.0% to 71.4%")
    expect(report.locator("p", has_text="The grades' precision")).to_contain_text("% to 100.0%)")
    report.close()

    first = page.locator("#disputes details").first
    first.locator("summary").click()
    expect(first).to_contain_text("Too vague")
    first.get_by_label("Why you settle it so").fill("It hedges")
    page.keyboard.press("Enter")
    page.reload()
    first.get_by_role("button", name="Settle as wrong").click()
    expect(first.locator("summary")).to_contain_text("wrong settled by owner")
    for episode in ("t1:alpha:0", "t2:alpha:0"):
        page.goto(f"{site.url}/runs/tied/episodes/{episode}")
        page.get_by_role("button", name="Settle as right").click()
        expect(page.locator(".disagreement")).to_contain_text("settled by owner")
    page.goto(f"{site.url}/runs/tied/audit")
    expect(corrected).to_have_text("64.3%")
    expect(warning).to_have_text(["Not blind: 3 episodes got a label from someone who had seen the grades."])
    assert history(site, "tied", "correct", "note")[17:] == [(False, "It hedges"), (True, ""), (True, "")]
    first.locator("summary").click()
    first.get_by_role("button", name="Withdraw your settlement").click()
    expect(first.locator("summary")).to_contain_text("open a tie")


def test_a_settlement_stays_in_sight_when_the_reviewers_come_to_agree_against_it(site):
    site.store(lambda store: plain_run(store, "outvoted", right=1, wrong=0))
    add_labels(site, "outvoted", "kim", marks("1"))
    add_labels(site, "outvoted", "bo", marks("0"))
    settlement = "/api/runs/outvoted/episodes/t0:alpha:0/settlement"
    site.post(settlement, correct=False)
    add_labels(site, "outvoted", "bo", marks("1"), time=2)
    assert site.get("/api/runs/outvoted/calibration").json["person"]["graders"]["final"]["fp"] == 1
    assert "Withdraw your settlement" in site.get("/runs/outvoted/audit").text
    site.post(settlement)
    assert site.get("/api/runs/outvoted/calibration").json["person"]["graders"]["final"]["tp"] == 1


def test_a_corrected_truth_is_labelled_again_and_an_open_page_cannot_label_the_old_one(
    site, reviewer, tmp_path
):
    page, run = reviewer()
    press(page, "y", "y", "y")
    rows = "".join(f"t{n},{task(n).question},4\n" for n in range(3))
    (file := tmp_path / "fixed.csv").write_text(f"id,question,answer\n{rows}")
    site.gradeq("regrade", run, "--tasks", file)
    page.keyboard.press("y")
    expect(page.locator("#notice")).to_contain_text("The truth has just been corrected")
    page.reload()
    expect(page.locator("#count")).to_have_text("0 of 3 labelled")
    assert "1 label from before a change of truth" in site.get(f"/runs/{run}/audit").text
    press(page, "n", "ArrowRight")
    expect(page.locator(".warning")).to_contain_text("Please label this again")
    press(page, "n")
    expect(page.locator("#count")).to_have_text("2 of 3 labelled")


def test_a_larger_sample_keeps_every_label_and_a_smaller_one_asks_first(site, visitor):
    async def make(store):
        tasks, answers = [task(n) for n in range(30)], ("3", "17", "-3")
        episodes = [
            await graded(each, f"The mean is {answers[n % 3]}.", variant=variant)
            for n, each in enumerate(tasks)
            for variant in ("alpha", "beta")
        ]
        await put_run(store, "grown", tasks, episodes)

    def draw(size):
        page.get_by_label("Sample size").fill(str(size))
        page.get_by_role("button", name="Draw").click()

    site.store(make)
    page, asked = visitor(f"{site.url}/runs/grown/audit"), []
    page.on("dialog", lambda it: (asked.append(it.message), it.accept() if asked[1:] else it.dismiss()))
    sample = page.locator("#sample .big")
    draw(10)
    expect(sample).to_contain_text("10 drawn")
    [audit] = site.store(lambda store: store.audits("grown"))
    add_labels(site, "grown", "ann", dict.fromkeys(audit.episodes, True))
    draw(12)
    expect(sample).to_have_text("12 drawn from 60 scored episodes, 10 labelled")
    assert not asked
    draw(5)
    assert "Replace the sample of 12" in asked[0]
    assert len(site.store(lambda store: store.audits("grown"))) == 2
    draw(6)
    expect(sample).to_contain_text("6 drawn")


def test_a_reviewer_stands_once_in_the_table_and_stays_when_withdrawn(site, visitor):
    site.store(lambda store: plain_run(store, "named"))
    add_labels(site, "named", "kim", marks("11"))
    add_labels(site, "named", "KIM", marks("011"), time=2)
    site.link("named", "lee")
    page = visitor(f"{site.url}/runs/named/audit")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Reviewer's name").fill("Kim")
    page.get_by_label("List").select_option("all")
    page.get_by_role("button", name="Make a link").click()
    withdraw = page.get_by_role("button", name="Withdraw")
    for left in (2, 1):
        expect(withdraw).to_have_count(left)
        withdraw.first.click()
    expect(page.locator("#links td")).to_have_text(["kim", "3", "withdrawn", "lee", "0", "withdrawn"])
    expect(page.locator("#disputes")).to_have_count(0)


def test_the_pages_fit_with_long_names(site, visitor):
    episodes = site.store(lambda store: crowded_run(store, "wordy"))
    names = [
        f"Maximiliane-Alexandrina-{each}-Featherstonehaugh" for each in ("Wolfeschlegel", "Cholmondeley")
    ]
    site.post("/api/runs/wordy/audits", size=24)
    add_labels(
        site, "wordy", names[0], dict.fromkeys(episodes, True), answer="-0.000123456789012", note="x" * 200
    )
    add_labels(site, "wordy", names[1], dict.fromkeys(episodes[:2], False), blind=False)
    link = site.link("wordy", names[1], "audit")
    page = visitor(f"{site.url}/runs/wordy/audit")
    page.locator("#disputes summary").first.click()
    check_layout(page)
    item, settling = first_item(site, link), first_item(site, site.link("wordy", names[1], "disputes"))
    owners = f"{site.url}/runs/wordy/episodes/{episodes[0]}"
    for url in (owners, site.url + link, item, f"{item}?quick=true", f"{settling}?quick=true"):
        page.goto(url)
        check_layout(page)
