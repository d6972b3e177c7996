"""The Episode page in Chromium."""

import pytest
from playwright.sync_api import expect

from common.queues import control, deletion
from common.records.episodes import Episode
from tests.gradeq.dashboard.crowded import FAILED, REFUSED, VARIANTS, crowded_run, crowded_task
from tests.gradeq.dashboard.made import graded, plain_run, put_run, task
from tests.support.layout import PHONE


@pytest.fixture(scope="module")
def episodes(site):
    """The address of each, by task, variant and repeat."""
    ids = site.store(lambda store: crowded_run(store, "read"))
    return [f"{site.url}/runs/read/episodes/{each}" for each in ids]


def test_repeats_are_named_and_every_move_keeps_the_lists_filter(site, episodes, visitor):
    page = visitor(f"{site.url}/runs/read?outcome=clean")
    listed = page.locator("[data-episode]").count()
    page.locator("[data-episode] a").first.click()
    groups = page.locator("#repeats").get_by_role("group")
    expect(groups.locator("span")).to_contain_text(["fp8", "bf16"])
    expect(groups.first.get_by_role("link")).to_have_text(["0 ✓", "1 ✗", "2 ✗"])

    # The refused episode is wrong too, but its outcome is not clean.
    for place in (1, 2, 6):
        page.get_by_role("link", name="Next wrong").click()
        expect(page).to_have_url(f"{episodes[place]}?outcome=clean")
    page.get_by_role("group", name=VARIANTS[1]).get_by_role("link", name="Repeat 1: correct").click()
    page.locator("#tree [data-step='1']").click()
    page.get_by_role("link", name="Next", exact=True).click()
    expect(page).to_have_url(f"{episodes[11]}?outcome=clean")
    page.get_by_role("link", name=f"Back to the filtered list ({listed})").click()
    expect(page).to_have_url(f"{site.url}/runs/read?outcome=clean")

    page.goto(episodes[-1])
    expect(page.get_by_role("button", name="Next wrong")).to_be_disabled()


def test_back_leads_to_the_episodes_page_of_the_list_and_a_search_is_followed_to_its_end(site, visitor):
    site.store(lambda store: plain_run(store, "paged", right=2, wrong=51))
    here = "/runs/paged"
    for number, query, back in (
        (49, "", ""),
        (50, "", "?page=2"),
        (0, "?result=wrong", "?result=wrong"),
        (51, "?result=wrong", "?result=wrong"),
        (52, "?result=wrong", "?result=wrong&amp;page=2"),
    ):
        assert f'href="{here}{back}">Back' in site.get(f"{here}/episodes/t{number}:alpha:0{query}").text

    page = visitor(f"{site.url}{here}/episodes/t52:alpha:0?q=is+-3")
    back = page.get_by_role("link", name="Back to the filtered list (51)")
    expect(back).to_have_attribute("href", f"{here}?q=is+-3&page=2")
    page.set_viewport_size(PHONE)
    expect(page.get_by_label("Where you are").get_by_text("Task t52")).to_be_hidden()
    endless = site.get(f"{here}/episodes/t0:alpha:0?q=(.*.*.*)*!&regex=true").text
    assert "data-moving" in endless and "Searching" in endless
    site.store(lambda store: deletion.delete(store, "paged"))


def test_a_diagnosis_leads_to_its_place_and_long_output_expands(episodes, visitor):
    page = visitor(episodes[1])
    diagnosis, target = page.locator("[data-diagnosis]"), page.locator(":target mark")
    expect(diagnosis).to_contain_text("The truth appears, but is not the answer")
    expect(page.locator("#truth-0")).not_to_be_in_viewport()
    diagnosis.get_by_role("link").click()
    expect(target).to_have_text("0.081")
    expect(target).to_be_in_viewport()
    page.locator("#explanation").get_by_role("link").click()
    expect(target).to_have_text("table.groupby(['region', 'year'])")

    output, hidden = page.locator(".printed pre"), "box => box.scrollHeight > box.clientHeight"
    assert output.evaluate(hidden)
    page.get_by_text("Show all 60 lines").click()
    assert not output.evaluate(hidden)

    page.goto(episodes[2])
    page.locator("[data-diagnosis=sign] a").click()
    expect(target).to_have_text("-0.081")
    page.get_by_text("What the terms mean").click()
    expect(page.get_by_text("without seeing the truth")).to_be_visible()
    expect(page.locator("#terms")).not_to_contain_text("Nudge")


def test_an_episode_with_no_steps_shows_the_providers_message(site, episodes, visitor):
    page = visitor(episodes[3])
    expect(page.locator("#stopped")).to_contain_text(REFUSED)
    page.goto(episodes[4])
    expect(page.locator(".timeline")).to_contain_text("The agent took no step.")
    expect(page.get_by_text(FAILED)).to_be_visible()

    async def pause(store):
        waiting = Episode(id="t0:alpha:0", task_id="t0", variant="alpha", repeat=0, seed=1, status="queued")
        await put_run(store, "no-credit", [task(0)], [waiting])
        await control.pause(store, "no-credit", "The provider answered 402: no credit.")

    site.store(pause)
    page.goto(f"{site.url}/runs/no-credit/episodes/t0:alpha:0")
    expect(page.locator(".pending")).to_contain_text("402: no credit")
    # The overview that other tests read would go on naming the pause.
    site.store(lambda store: deletion.delete(store, "no-credit"))


def test_options_are_listed_only_if_the_question_lacks_them(site, visitor):
    async def make(store):
        unlisted = task(0, "rain", "What falls?").replace(type="multiple_choice", choices=("rain", "wind"))
        tasks = [crowded_task(3), unlisted]
        episodes = [await graded(each, "The answer is A.") for each in tasks]
        await put_run(store, "options", tasks, episodes)
        return [f"/runs/options/episodes/{each.id}" for each in episodes]

    paths, link = site.store(make), site.link("options", "ann")
    while code := site.get("/api" + link).json["next"]:
        paths.append(f"{link}/items/{code}")
        site.post("/api" + paths[-1], correct=True)
    page, shown = visitor(site.url), []
    for path in paths:
        page.goto(site.url + path)
        shown.append(page.locator(".choices li").all_inner_texts())
    assert shown[:2] == sorted(shown[2:]) == [[], ["rain", "wind"]]
