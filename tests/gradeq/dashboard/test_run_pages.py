"""The list, the search box, the comparison and a run's other tabs. Each agrees with its command."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from common.queues.control import put_episodes
from common.records.episodes import Usage
from common.records.explanations import Explanation, basis_of
from gradeq.report.formats import fill
from tests.gradeq.dashboard.made import graded, plain_run, put_run, step, task
from tests.support.layout import check_layout
from tests.support.processes import until

FP8, BF16 = (f"meta-llama/Llama-3.1-70B-Instruct/{each}/together-serverless" for each in ("fp8", "bf16"))
USAGE = {"programmer": Usage(calls=1, prompt=90, completion=10, cost=0.25)}
MARKUP = "<b id=bold>Größe</b>"


def own_task(number, prefix):
    """No other test's run has these tasks, and their ids differ from run to run."""
    fields = {"fingerprint": f"pages {number}", "metadata": {"topic": ("cats", "dogs", "eels")[number % 3]}}
    return task(number).replace(id=f"{prefix}{number}", **fields)


async def episode(task, mark, variant, repeat):
    """`1` is right, `-` has the wrong sign, and `x` is wrong after an exception, and explained."""
    crash = step(
        0, "Let me look.", code="df.dropna()", output=f"{MARKUP}\n{'a' * 40}!", error="KeyError: 'x'"
    )
    steps = {"1": ["The mean is 3."], "-": ["The mean is -3."], "x": [crash, "The mean is 17."]}[mark]
    made = await graded(task, *steps, variant=variant, repeat=repeat, usage=USAGE)
    said = {"step": 0, "quote": "dropna", "sentence": "It drops rows.", "model": "m", "episode": made.id}
    basis = basis_of(task, made.answer, made.correct, made.score)
    return (
        made.replace(explanation=Explanation(cause="wrong_method", basis=basis, **said))
        if mark == "x"
        else made
    )


async def marked_run(store, name, prefix, created, marks):
    """For each variant, a word for each task, and in it a mark for each repeat."""
    tasks = [own_task(number, prefix) for number in range(9)]
    episodes = [
        await episode(each, mark, variant, repeat)
        for variant, words in marks.items()
        for each, word in zip(tasks, words.split(), strict=True)
        for repeat, mark in enumerate(word)
    ]
    await put_run(store, name, tasks, episodes, created)


@pytest.fixture(scope="module")
def runs(site):
    """The old run is not among the newest, which the dashboard reads before anyone asks."""
    old = {FP8: "-- x- xx -- 1- -- x- -- 11", BF16: "11 1- x- -- 11 -1 -- 11 11"}
    new = {FP8: "11 11 11 1- 11 11 1x 11 11", BF16: "11 -- x- -- 11 11 -- 1- 11"}
    site.store(lambda store: marked_run(store, "pages-old", "o", 1, old))
    site.store(lambda store: marked_run(store, "pages-new", "n", 2, new))
    return site


def rows_of(page, selector):
    expect(page.locator(selector).first).to_be_visible()
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def assert_rows(page, selector, pattern, expected):
    """Each row holds the parts of the pattern, which bars separate, in their order."""
    rows = rows_of(page, selector)
    assert len(rows) == len(expected), rows
    for row, figures in zip(rows, expected, strict=True):
        parts = (re.escape(fill(part, figures)) for part in pattern.split("|"))
        assert re.search(r"(?<!\S)" + r"(?:\W.*\W|\W+)".join(parts) + r"(?![\w%])", row), (row, figures)


def printed(site, *command):
    return json.loads(site.gradeq(*command, "--json").stdout)


def chosen(page, label):
    return page.get_by_label(label, exact=True).locator("option:checked")


def test_the_boxes_follow_the_address_and_links_keep_the_filter(runs, visitor):
    page = visitor(f"{runs.url}/runs/pages-old")
    expect(page.get_by_label("Result").locator("option")).to_have_text(
        ["Result", "correct (13)", "wrong (23)"]
    )
    page.get_by_label("Result").select_option("wrong")
    page.wait_for_url("**?result=wrong")
    variants = page.get_by_label("Variant").locator("option")
    expect(variants).to_have_text(["Variant", re.compile(r"bf16.* \(8\)"), re.compile(r"fp8.* \(15\)")])
    page.get_by_label("Variant").select_option(BF16)
    page.wait_for_url("**variant=*")
    expect(page.get_by_label("Result").locator("option")).to_have_text(
        ["Result", "correct (10)", "wrong (8)"]
    )
    expect(page.locator("[data-episode]")).to_have_count(8)

    for result, count in (("wrong (23)", 23), ("Result", 36)):
        page.go_back()
        expect(page.locator("[data-episode]")).to_have_count(count)
        expect(chosen(page, "Result")).to_have_text(result)
        expect(chosen(page, "Variant")).to_have_text("Variant")
    page.go_forward()
    expect(chosen(page, "Result")).to_have_text("wrong (23)")
    assert page.locator("[data-episode] a").first.get_attribute("href").endswith("?result=wrong")

    page.get_by_role("link", name="Grid").click()
    expect(page.locator("#grid .pager")).to_have_text("8 tasks")
    expect(page.locator("a.cell:not(.other)")).to_have_count(23)
    page.locator("a.cell").first.click()
    page.wait_for_url("**/episodes/*?result=wrong")


def test_the_search_box_finds_what_the_command_does(runs, visitor):
    page = visitor(f"{runs.url}/runs/pages-old")
    box = page.get_by_role("searchbox")
    for text in ("größe</b>", "column 4"):
        lines = runs.gradeq("search", "pages-old", text, "--json").stdout.splitlines()
        box.fill(text)
        with page.expect_navigation():
            box.press("Enter")
        expect(page.locator("#work")).to_have_count(0)
        listed = page.locator("[data-episode]").evaluate_all("rows => rows.map(row => row.dataset.episode)")
        assert sorted(listed) == sorted(json.loads(line)["id"] for line in lines) != []
    expect(page.locator(".match mark")).to_have_text(["column 4"] * 4)
    page.go_back()
    expect(box).to_have_value("größe</b>")
    expect(page.locator(".match").first).to_have_text(f"step 0, output: {MARKUP}")
    expect(page.get_by_label("Result").locator("option")).to_have_text(["Result", "wrong (5)"])
    assert page.locator(".match a").first.get_attribute("href").endswith("%3C%2Fb%3E#step-0")
    check_layout(page)
    page.goto(f"{runs.url}/runs/pages-old?q=(&regex=true")
    expect(page.get_by_role("alert")).to_contain_text("'(' is not a regular expression")


def test_a_search_follows_its_run_and_an_endless_one_holds_up_no_page(runs):
    def search(text, run="pages-old", **more):
        return runs.ask("GET", f"/api/runs/{run}/episodes?{urlencode({'q': text, **more})}")

    with ThreadPoolExecutor(1) as thread:
        endless = thread.submit(search, "(a+)+$", regex="true")
        answered = 0
        while answered < 5 and runs.get("/runs/pages-old") and not endless.done():
            answered += 1
        assert "Searching" in runs.get("/runs/pages-old?q=(a%2B)%2B$&regex=true").text
    assert (answered, endless.result().status) == (5, 400)
    assert "took over 3 seconds" in endless.result().json["error"]
    assert "NUL" in search("\0").json["error"]

    async def add(store, repeat):
        made = await graded(task(0), "The mean is -3.", repeat=repeat)
        await (
            put_episodes(store, "pages-grows", [made])
            if repeat
            else put_run(store, "pages-grows", [task(0)], [made])
        )

    # A text that looks like a flag stays a text, and a folder of the run's name is not the run.
    (folder := runs.gradeq.folder / "pages-grows").mkdir()
    (folder / "run.json").touch()
    for repeat in range(2):
        runs.store(lambda store, repeat=repeat: add(store, repeat))
        until(lambda repeat=repeat: search("-3", "pages-grows").json["total"] == repeat + 1)


def test_a_comparison_has_the_commands_verdict_and_shows_the_answers_side_by_side(runs, visitor):
    page = visitor(f"{runs.url}/runs/pages-old")
    page.get_by_role("link", name="Compare").click()
    verdict = "{tasks:n}|{accuracy_a:pct}|{accuracy_b:pct}|"
    verdict += "{difference:signed}|{ci_low:signed}|{ci_high:signed}|{p_holm:p_is}"
    assert_rows(page, "#accuracy", verdict, printed(runs, "compare", "pages-old")["comparisons"])

    with page.expect_navigation():
        page.get_by_label("B", exact=False).nth(1).select_option("pages-new")
    both = printed(runs, "compare", "pages-old", "pages-new")["comparisons"]
    assert [each["verdict"] for each in both] == ["better", "unclear"]
    assert_rows(page, "#pairs tr:has(td)", "{difference:signed}|{p_holm:p}|{verdict}", both)
    expect(page.locator("#accuracy")).to_contain_text("B is better.")
    shown = page.locator(".changed").evaluate_all("rows => rows.map(row => row.dataset.task)")
    assert shown == [each["task_id"] for each in both[0]["changed"]]
    sides = rows_of(page, "[data-task=o1] > div")[1:]
    assert sides == ["A: 0 of 2 correct 17 -3", "B: 2 of 2 correct 3 (2 times)"]
    assert "/pages-new/episodes/n1:" in page.locator("[data-task=o1] li a").last.get_attribute("href")
    check_layout(page)
    page.locator("#pairs a").last.click()
    expect(page.locator("#accuracy")).to_contain_text("That could be chance.")

    a, b = f"pages-old:{BF16}", f"pages-new:{FP8}"
    page.goto(f"{runs.url}/compare?{urlencode({'a': a, 'b': b, 'fixed_tasks': 'true'})}")
    command = page.locator("#comparison code").inner_text().split()[1:]
    assert command == ["compare", a, b, "--fixed-tasks"]
    assert_rows(page, "#accuracy", verdict, printed(runs, *command)["comparisons"])
    page.goto(f"{runs.url}/compare?a=pages-old:none&b=pages-new")
    expect(page.get_by_role("alert")).to_contain_text("pages-old has no variant 'none'")


def test_the_runs_table_and_the_tabs_have_the_figures_of_the_commands(runs, visitor):
    summary = printed(runs, "report", "pages-old", "--by", "topic")
    variants, page = summary["variants"], visitor(runs.url)
    expect(page.locator("[data-run=pages-old] .accuracies b")).to_have_text(
        [fill("{accuracy:pct}", it) for it in variants]
    )
    expect(page.locator("[data-run=pages-old] .accuracies")).to_contain_text(re.compile("fp8.*bf16", re.S))
    page.get_by_role("link", name="pages-old").click()

    page.get_by_role("link", name="Why it failed").click()
    for part, name in (("signs", "{kind}"), ("causes", "{title}")):
        groups = [group for each in variants for group in each["failures"][part]]
        assert_rows(page, f"#{part} [data-variant]", name + "|{episodes:n}|{share:pct0}", groups)
    expect(page.locator("#signs")).to_contain_text("exception: KeyError")
    assert_rows(
        page, "#failed tr:has(td)", "{task_id}|{misses:n} of {episodes:n}|{answer}|{truth}", summary["failed"]
    )
    check_layout(page)

    page.get_by_role("link", name="Slices").click()
    slices = [each["slices"]["topic"][place] for place in range(3) for each in variants]
    assert_rows(
        page, "#slices [data-variant]", "{accuracy:pct}|{ci_low:pct0} to {ci_high:pct0}|{tasks:n}", slices
    )
    check_layout(page)

    page.get_by_role("link", name="History").click()
    [series] = printed(runs, "history", "pages-new", "pages-old")["series"]
    entries = sorted(series["entries"], key=lambda each: -each["number"])
    change = "{change.difference:signed}|{change.p:p}|{change.verdict}"
    assert_rows(page, "#history [data-run]", "{accuracy:pct}|{cost:usd}|" + change, entries)
    check_layout(page)
    page.get_by_role("link", name=fill("{change.difference:signed}", entries[0]), exact=True).click()
    assert_rows(page, "#accuracy", "{difference:signed}|{p:p_is}", [entries[0]["change"]])

    page.goto(f"{runs.url}/runs/pages-old/slices?by=colour")
    expect(page.get_by_role("alert")).to_contain_text("no task has a value in the column 'colour'")


def test_tasks_differ_by_their_partial_scores_and_a_run_with_no_grade_has_every_tab(site):
    async def make(store):
        tasks = [task(number).replace(fingerprint=f"partial {number}") for number in range(2)]
        cells = [(each, variant) for each in tasks for variant in "ab"]
        made = [await graded(each, "It is 17.", variant=variant) for each, variant in cells]
        await put_run(store, "pages-partial", tasks, [made[0], made[1].replace(score=0.5), *made[2:]], 1)
        await put_run(store, "pages-failed", tasks, [each.replace(status="error") for each in made], 2)

    site.store(make)

    def shown(path):
        return until(
            lambda: 'role="status">' not in (text := site.get(path).text).partition("<main")[2] and text
        )

    compared = shown("/compare?a=pages-partial")
    assert re.findall(r'data-task="(\w+)"', compared) == ["t0"]
    assert "mean score goes from <b>0.0%</b> to <b>25.0%</b>" in compared
    assert "no scored task in common" in shown("/compare?a=pages-partial&b=pages-failed")
    for tab, words in (
        ("failures", "No graded episode"),
        ("slices", "No column"),
        ("history", "has no grade"),
    ):
        assert words in shown(f"/runs/pages-failed/{tab}")


def test_history_counts_what_failed_episodes_cost_and_gives_every_warning_briefly(site, visitor):
    async def make(store):
        tasks = [task(number).replace(fingerprint=f"warned {number}") for number in range(2)]
        made = [
            await graded(each, "It is 3.", variant=name, usage=USAGE)
            for each in tasks
            for name in (FP8, BF16)
        ]
        for number in range(5):
            failed = [each.replace(status="error") for each in made[2:]]
            await put_run(store, f"pages-warned{number}", tasks, made[:2] + failed, 3 + number)

    site.store(make)
    page = visitor(f"{site.url}/runs/pages-warned0/history")
    page.get_by_text("2 more warnings").click()
    notes = rows_of(page, "#history .warning p")
    assert len(set(notes)) == 10
    assert not [note for note in notes if FP8 in note or BF16 in note]
    check_layout(page)
    [series] = printed(site, "history", "pages-warned0")["series"]
    assert [(each["tokens"], each["cost"]) for each in series["entries"]] == [(200, 0.5)] * 2
    assert_rows(page, "#history [data-run]", "{cost:usd}", [{"cost": 0.5}] * 10)

    page.goto(f"{site.url}/compare?a=pages-later&b=pages-later")
    expect(page.get_by_role("alert")).to_contain_text("no run named 'pages-later'")
    site.store(lambda store: plain_run(store, "pages-later", created=1))
    expect(page.locator("#comparison")).to_contain_text("On 6 shared tasks")
    page.goto(f"{site.url}/compare?a=pages-warned0")
    expect(page.locator("#comparison .warning p")).to_have_text(
        [f"{side} has no grade for 1 of its episodes." for side in "AB"]
    )
