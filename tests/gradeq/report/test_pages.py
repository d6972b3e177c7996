"""The report, its transcripts and the history in a browser, on a phone and on a desktop."""

from xml.etree import ElementTree

import pytest

from common.records.episodes import Step, Usage, Verdict
from gradeq.report.files import write_report
from tests.gradeq.conftest import Build
from tests.support.layout import DESKTOP, PHONE, check_layout
from tests.support.processes import Workspace

HOSTILE = '=1+1 <script>document.title="x"</script> {0} & _%|'
LLAMAS = [f"meta-llama/Llama-3.1-70B-Instruct/{kind}/lambda+nudge-a+t0.7" for kind in ("fp8", "awq")]
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
PLOT_FAULTS = """() => [...document.querySelectorAll('svg')].flatMap(plot => {
  const frame = plot.getBoundingClientRect(), scale = frame.width / plot.viewBox.baseVal.width;
  const texts = [...plot.querySelectorAll('text')].map(text => [text, text.getBoundingClientRect()]);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return texts.filter(([text, box]) => box.left < frame.left || box.right > frame.right
    || scale * parseFloat(getComputedStyle(text).fontSize) < 11
    || texts.some(([other, its]) => other !== text && meet(box, its))).map(([text]) => text.textContent);
})"""
"""The texts of plots that are cut off, too small to read, or under another."""


def episodes_of(build, name, marks):
    used = Usage(calls=1, prompt=1_234_567, completion=10)
    steps = (Step(index=0, kind="task", text="It is 20.", verdict=Verdict(score=0, summary="Wrong rows.")),)
    return [
        each.replace(usage={"programmer": used}, steps=steps, time=3) if each.correct is not None else each
        for each in build.episodes(marks, name)
    ]


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A run with long names, long numbers, labels, verdicts and an error."""
    build = Build(tmp_path_factory.mktemp("long"))
    episodes = episodes_of(build, LLAMAS[0], "10 00 00 " * 6) + episodes_of(build, LLAMAS[1], "11 11 1E " * 6)
    truths = ("0.081", "-1.2345678901234567e-05", "The second of the two groups")
    tasks = [
        build.task(
            n,
            truth=truths[n % 3],
            group=f"survey_of_household_income_{n // 2}.csv",
            metadata={"kind": LLAMAS[n % 2]},
        )
        for n in range(18)
    ]
    labels = [build.label(each.id, each.correct) for each in episodes]
    write_report(folder := build.folder(episodes, tasks, labels=labels, verifier_model="v"), by=["kind"])
    return folder.path


def test_the_first_questions_are_answered_on_the_first_screen_and_lead_to_transcripts(long, visitor):
    page = visitor((long / "report.html").as_uri(), viewport=DESKTOP)
    better, worse = page.locator(".lead .name").all()
    assert [each.get_attribute("title") for each in (better, worse)] == LLAMAS[::-1]
    assert "awq" in better.inner_text() and "fp8" in worse.inner_text()
    assert page.locator(".answer tr:has(.incomplete) td").all_inner_texts()[:2] == [
        LLAMAS[1],
        "100.0%\nincomplete",
    ]
    assert page.locator("dt").all_inner_texts() == ["What failed", "Stability", "Cost", "Trust"]
    assert page.locator("dt").last.bounding_box()["y"] < DESKTOP["height"]
    page.locator("#failed td a").first.click()
    assert page.inner_text("h1") == "Task 2"
    assert "wrong" in page.inner_text(":target h2")
    check_layout(page)


def test_no_number_is_cut_and_plots_can_be_read_at_any_width(long, visitor):
    page = visitor((long / "report.html").as_uri(), viewport=PHONE)
    page.evaluate(UNFOLD)
    check_layout(page, (PHONE, {"width": 600, "height": 800}, {"width": 768, "height": 800}, DESKTOP))
    assert page.locator("svg").count() > 10
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate(PLOT_FAULTS) == []
    names = page.locator("#stability svg").first.locator("text", has_text="…").all_text_contents()
    assert len(set(names)) == 2
    assert all(name in (long / "tables/stability.md").read_text() for name in LLAMAS)
    # A stacked row has lost the table's head, so each cell says what it is.
    cell = page.locator("#failed td", has_text="e-05").first
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Truth"'


def test_without_scripts_a_folded_section_opens_for_its_anchor_and_prints(long, visitor):
    page = visitor((long / "report.html").as_uri() + "#graders", viewport=PHONE, java_script_enabled=False)
    page.locator("#graders").wait_for()
    assert 0 <= page.locator("summary", has_text="Graders").bounding_box()["y"] < 100
    assert not page.locator("#process").is_visible()
    page.locator("summary h2", has_text="Episodes").click()
    assert page.locator("#process").is_visible()
    assert "Tasks that flip" not in page.inner_text("main")
    page.emulate_media(media="print")
    assert "Tasks that flip" in page.inner_text("main")


def test_the_history_fits_a_phone_and_marks_an_incomplete_run(build, visitor):
    runs = [f"nightly-{n}-of-llama-3.1-70b-instruct-on-all-of-qrdata" for n in (1, 2)]
    for run, marks in zip(runs, ("10 00 11 " * 2, "11 1C 01 " * 2), strict=True):
        build.folder([each for name in LLAMAS for each in episodes_of(build, name, marks)], name=run)
    Workspace(build.root)("history", *runs)
    page = visitor((build.root / "runs/history.html").as_uri(), viewport=PHONE)
    check_layout(page)
    assert page.evaluate(PLOT_FAULTS) == []
    assert [page.locator(f"{where} .incomplete").count() for where in (".lead", "td")] == [2, 2]


def test_text_stays_text_and_colours_follow_the_theme(build, visitor):
    episodes = build.episodes("10 11 00 " * 5, HOSTILE) + build.episodes("11 01 1E " * 5, "b")
    tasks = [build.task(n, question=HOSTILE, group=f"{HOSTILE}{n // 2}") for n in range(15)]
    labels = [build.label(each.id, True, reviewer=HOSTILE) for each in episodes]
    write_report(folder := build.folder(episodes, tasks, labels=labels))
    for plot in (folder.path / "plots").iterdir():
        assert ElementTree.parse(plot).find("{http://www.w3.org/2000/svg}style") is not None
    page, requests = visitor("about:blank", viewport=PHONE), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder.path / "report.html").as_uri())
    assert (len(requests), page.locator("script").count()) == (1, 0)
    assert HOSTILE in page.inner_text(".answer")
    page.evaluate(UNFOLD)
    check_layout(page)
    inks = {}
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        inks[media, scheme] = page.evaluate(
            "getComputedStyle(document.querySelector('.plot text[style*=\"700\"]')).fill"
        )
        assert inks[media, scheme] == page.evaluate("getComputedStyle(document.body).color")
    assert inks["screen", "light"] == inks["print", "dark"] != inks["screen", "dark"]
