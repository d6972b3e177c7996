"""The pages in Chromium."""

import asyncio
import re
import threading

from playwright.sync_api import expect

from common.queues import deletion
from common.records.episodes import Probe, Verdict
from tests.gradeq.dashboard.made import PNG, graded, plain_run, put_run, step, task
from tests.gradeq.dashboard.served import Site
from tests.support.model import code
from tests.support.processes import models

HOSTILE = "<script>window.hit=1</script><img src=x onerror=window.hit=1></pre>\"'><b id=bold>{{7*7}}"


def stay(page):
    """Returns a check that the page has not been loaded again."""
    page.evaluate("window.same = true")
    return lambda: page.evaluate("window.same")


def test_a_live_run_is_followed_to_its_end_then_filtered_and_opened(site, visitor, model):
    release = threading.Event()

    async def held(request):
        while not release.is_set():
            await asyncio.sleep(0.05)
        return "The mean is **3.0**.\n\nNext, try 12 bins."

    cell = code("import pandas as pd\nprint(pd.read_csv('data.csv').x.mean())")
    model.script = {"mean of x": [cell, held], "largest": ["The largest value is 5."]}
    tasks = site.gradeq.tasks({"What is the mean of x?": 3, "What is the largest x?": 6})
    site.gradeq("submit", tasks, *models(model), "--name", "live", "--repeats", 2)

    overview = visitor(site.url)
    expect(overview.locator(".holdup")).to_contain_text("The agent queue has no worker")
    run, episode = visitor(f"{site.url}/runs/live"), visitor(f"{site.url}/runs/live/episodes/0:agent:0")
    stayed = [stay(run), stay(episode)]
    run.get_by_role("button", name="Pause").click()
    expect(run.locator("#state")).to_have_text("paused")
    run.get_by_role("button", name="Resume").click()
    expect(run.locator("#state")).to_have_text("running")
    tail = site.gradeq.start("tail", "live")
    workers = [site.gradeq.worker(pool, wait=False) for pool in ("agent", "grading")]

    expect(episode.locator("#step-0 .printed pre")).to_have_text("3.0")
    expect(episode.locator(".pending")).to_contain_text("the programmer's reply")
    expect(overview.locator(".holdup")).to_contain_text("Waiting for the model")
    expect(overview.locator("#workers .worker")).to_have_count(2)
    expect(run.locator("#progress .big")).to_have_text("2 of 4 graded")
    release.set()
    expect(run.locator("#state")).to_have_text("done")
    expect(run.locator("#accuracy td b")).to_have_text("50.0%")
    expect(episode.locator("#state")).to_have_text("correct")
    assert all(check() for check in stayed)
    assert tail.wait() == 0
    assert len(re.findall(r"(correct|wrong) +live", tail.log.read_text())) == 4
    for worker in workers:
        worker.terminate()

    run.get_by_label("Result").select_option("correct")
    run.wait_for_url("**/runs/live?result=correct")
    expect(run.locator("[data-episode]")).to_have_count(2)
    run.locator("[data-episode='0:agent:1'] a").click()
    expect(run.locator("mark[data-labels*=blind]")).to_have_text("3.0")
    expect(run.locator("mark[data-labels='last number']")).to_have_text("12")


def label(page, quick, final, answer=None):
    """By keyboard alone."""
    page.wait_for_load_state()
    expect(page.locator("#snippet")).to_be_visible()
    expect(page.locator(".step")).to_have_count(0)
    with page.expect_navigation():
        page.keyboard.press(quick)
    if answer:
        page.keyboard.press("a")
        page.keyboard.type(answer)
        page.keyboard.press("Enter")
    with page.expect_navigation():
        page.keyboard.press(final)


def test_two_reviewers_label_by_keyboard_and_the_calibration_follows(site, visitor):
    site.store(lambda store: plain_run(store, "audited", right=2, wrong=2))
    owner = visitor(f"{site.url}/runs/audited/audit")
    stayed = stay(owner)
    owner.get_by_role("button", name="Draw").click()
    expect(owner.locator("#sample .big")).to_contain_text("4 drawn")
    pages = {}
    for name in ("ann", "bo"):
        owner.get_by_label("Reviewer's name").fill(name)
        owner.keyboard.press("Enter")
        link = owner.get_by_role("link", name=f"{name}: The random sample").get_attribute("href")
        pages[name] = page = visitor(site.url + link)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    ann, bo = pages.values()
    final = owner.locator("[data-grader=final]")

    for _ in range(4):
        key = "n" if "-3" in ann.locator("blockquote").inner_text() else "y"
        label(ann, key, key, answer="any 3")
    expect(ann.get_by_role("heading", name="All done")).to_be_visible()
    expect(final.locator(".tp")).to_have_text("2")
    expect(final.locator(".recall")).to_have_text("100%")
    expect(owner.locator(".corrected")).to_have_text("50.0%")

    for _ in range(4):
        lenient = "column 3" not in bo.locator(".question").inner_text()
        label(bo, "s", "y" if lenient else "n")
    expect(owner.locator(".kappa")).to_have_text("0.50")
    expect(owner.locator("#disputes .open")).to_have_count(1)

    settler = visitor(site.url + site.link("audited", "cy", "disputes"))
    with settler.expect_navigation():
        settler.keyboard.press("Enter")
    label(settler, "y", "y")
    expect(owner.locator("#disputes")).to_contain_text("settled by cy")
    expect(final.locator(".recall")).to_have_text("67%")
    expect(owner.locator(".corrected")).to_have_text("75.0%")

    with settler.expect_navigation():
        settler.keyboard.press("u")
    expect(settler.locator("#count")).to_have_text("0 of 1 labelled")
    expect(owner.locator("#disputes .open")).to_have_count(1)
    assert stayed()
    history = site.get("/api/runs/audited/labels").json["labels"]
    assert [each["correct"] for each in history if each["reviewer"] == "cy"] == [True, None]
    assert {(it["answer"], it["rtol"]) for it in history if it["reviewer"] == "ann"} == {("any 3", 0.03)}
    assert {it["snippet_verdict"] for it in history if it["reviewer"] == "bo"} == {None}

    assert ann.goto(f"{site.url}/runs/audited").status == 403
    expect(ann.get_by_role("link", name="Back to the review")).to_be_visible()


def test_a_transcript_full_of_script_tags_stays_text(site, visitor):
    async def make(store):
        hostile = task(0, question=f"What is the mean? {HOSTILE}").replace(id=HOSTILE, context=HOSTILE)
        verdict = Verdict(
            score=0, summary=HOSTILE, probes=(Probe(text=HOSTILE, code=HOSTILE, output=HOSTILE),)
        )
        fields = dict.fromkeys(("prompt", "reasoning", "code", "output", "stderr", "error", "model"), HOSTILE)
        first = step(0, f"{HOSTILE}\n{code(HOSTILE)}", **fields, figures=("page.png",), verdict=verdict)
        episode = await graded(hostile, first, f"The mean is 3. {HOSTILE}", variant=HOSTILE)
        await put_run(store, "hostile", [hostile], [episode])
        await store.add_figure("hostile", "page.png", HOSTILE.encode())
        return episode.id

    episode, link = site.store(make), site.link("hostile", HOSTILE[:60])
    item = f"{link}/items/{site.get('/api' + link).json['next']}"
    page = visitor(site.url)
    run = "/runs/hostile"
    for path in (run, f"{run}/grid", f"{run}/audit", f"{run}/episodes/{episode}", item, f"{item}?quick=true"):
        page.goto(site.url + path)
        expect(page.locator("main")).to_contain_text("<script>window.hit=1</script>")
        assert page.locator("main script, #bold, [onerror]").count() == 0
        assert page.evaluate("window.hit") is None
    figure = site.get(f"{run}/figures/page.png")
    assert (figure.headers["Content-Type"], figure.headers["X-Content-Type-Options"]) == (
        "image/png",
        "nosniff",
    )


def test_a_search_shows_its_tree_and_verdicts_and_its_steps_can_be_scored(site, visitor):
    async def make(store):
        probe = Probe(text="Check the filter.", code="print(len(rows))", output="0 rows\n")
        steps = [
            step(0, "Load.", figures=("a.png",), verdict=Verdict(score=1, summary="Fine.")),
            step(1, "It is 9.", verdict=Verdict(score=0, summary="A wrong filter.", probes=(probe,))),
            step(2, "The mean is 3.", parent=0, branch=1),
        ]
        await put_run(store, "tree", [task(0)], [await graded(task(0), *steps, final_step=2)])
        await store.add_figure("tree", "a.png", PNG)

    site.store(make)
    page = visitor(f"{site.url}/runs/tree/episodes/t0:alpha:0")
    assert page.locator(".step").evaluate_all("all => all.map(each => each.id)") == ["step-0", "step-2"]
    expect(page.locator("#tree a.chosen")).to_have_count(2)
    page.locator("#tree [data-step='1']").click()
    page.get_by_text("1 probe").click()
    expect(page.locator("#step-1 .verdict")).to_contain_text("A wrong filter.")
    expect(page.get_by_text("0 rows")).to_be_visible()

    link = site.link("tree", "ann")
    review = visitor(f"{site.url}{link}/items/{site.get('/api' + link).json['next']}?quick=true")
    assert review.locator("img").evaluate("image => image.naturalWidth") == 1
    for key in "j1j5":
        review.keyboard.press(key)
    with review.expect_navigation():
        review.keyboard.press("y")
    history = site.get("/api/runs/tree/labels").json["labels"]
    assert [(each["step"], each["score"]) for each in history] == [(None, None), (0, 1), (2, 0.5)]
    expect(page.locator("#step-0 .verdict")).to_contain_text("ann")


def test_the_page_says_what_it_has_lost_and_recovers_without_a_reload(tmp_path, visitor):
    site = Site(tmp_path, token="a long secret")
    try:
        site.store(lambda store: plain_run(store, "first"))
        page = visitor(f"{site.url}/runs/first")
        page.get_by_label("Token").fill("a long secret")
        page.keyboard.press("Enter")
        expect(page.locator("#link")).to_have_text("live")
        stayed, banner = stay(page), page.locator("#outage")

        site.redis.kill()
        expect(banner).to_contain_text("Lost Redis")
        assert site.ask("GET", "/healthz").status == 503
        expect(page.locator("[data-episode]")).to_have_count(6)
        site.redis.start()
        expect(banner).to_be_hidden()

        site.stop()
        expect(banner).to_contain_text("Lost the dashboard's server")
        site.store(lambda store: deletion.delete(store, "first"))
        site.store(lambda store: plain_run(store, "first", right=1, wrong=0))
        site.start()
        expect(banner).to_be_hidden()
        expect(page.locator("[data-episode]")).to_have_count(1)
        assert stayed()
    finally:
        site.close()
