import csv
import re
from xml.etree import ElementTree

from common.records.episodes import Usage
from common.records.settings import RunSettings
from gradeq.folders.run_folder import RunFolder
from gradeq.report import plots
from gradeq.report.files import write_report
from gradeq.report.formats import percent
from gradeq.report.svg import DARK
from gradeq.report.tables import make_table
from producer.planning.plan import plan_run
from tests.support.processes import Workspace


def test_the_page_says_how_old_the_prices_are_and_which_models_have_none(build):
    own = {"own": {"price": {"input": 1, "output": 2}}}
    settings = RunSettings(model=["gpt-4o", "own"], judge_model="homemade", models=own)
    used = {"programmer": Usage(calls=1, prompt=90, completion=10, cost=0.5)}
    folder = build.folder([build.episode(0, "1", "gpt-4o", usage=used)])
    run = plan_run(settings, [], "run").replace(usage=used)
    (folder.path / "run.json").write_text(run.model_dump_json())
    write_report(RunFolder(folder.path))
    page = (folder.path / "report.html").read_text("utf-8")
    assert re.search(r"prices of gpt-4o are from genai-prices \S+, last checked on 20\d\d-\d\d-\d\d\.", page)
    assert "No price is known for homemade," in page


def test_the_page_stays_small_with_many_variants_and_tasks(build):
    marks = ("10 " * 30, "11 " * 30, "00 " * 30)
    folder = build.folder([each for n in range(60) for each in build.episodes(marks[n % 3], f"v{n}")])
    write_report(folder)
    assert (folder.path / "report.html").stat().st_size < 220_000


def test_a_plot_that_leaves_variants_out_says_so(build):
    folder = build.folder([each for n in range(3) for each in build.episodes("10 11 00", f"v{n}")])
    write_report(folder)
    page = (folder.path / "report.html").read_text("utf-8")
    assert "Cumulative matches for v1" in page
    assert "Cumulative matches for v2" not in page
    assert re.findall(r"shown for the first (\d+ of \d+) variants", page) == ["2 of 3"] * 2


def test_results_hold_no_formula_and_keep_numbers(build):
    answers = ["-0.5", "=cmd|' /C calc'!A0", "+1+1", "@SUM(1)", " =1", "-1e-3", "é\x1b[0m"]
    folder = build.folder([build.episode(n, "0", answer=answer) for n, answer in enumerate(answers)])
    write_report(folder)
    with (folder.path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["answer"] for row in csv.DictReader(file)]
    assert cells == ["-0.5", *(f"'{answer}" for answer in answers[1:5]), "-1e-3", "é\ufffd[0m"]
    assert (folder.path / "results.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_tables_escape_what_markdown_and_latex_would_act_on():
    table = make_table(
        "T",
        {"Name": "{name}", "Share": "{share:pct}", "Gone": "{gone}"},
        [{"name": "[a_b|c]\n&", "share": 0.5}],
    )
    assert table.markdown() == "| Name | Share |\n| --- | ---: |\n| \\[a\\_b\\|c\\] \\& | 50.0% |\n"
    assert "{[}a\\_b\\textbar{}c{]} \\& & 50.0\\% \\\\\n" in table.latex()


def test_only_all_and_none_round_to_all_and_none():
    assert [percent(share) for share in (0, 1e-4, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


def test_a_report_repeats_exactly_and_drops_tables_that_no_longer_apply(build):
    folder = build.folder(build.episodes("10 11 00 " * 9) + build.episodes("11 01 10 " * 9, "b"))
    write_report(folder)
    first = {file: file.read_bytes() for file in folder.path.rglob("*.*")}
    write_report(folder)
    assert {file: file.read_bytes() for file in folder.path.rglob("*.*")} == first
    write_report(build.folder(build.episodes("1")))
    assert folder.path / "plots/differences.svg" in first
    assert not (folder.path / "plots/differences.svg").exists()


def test_plots_keep_names_as_text_and_share_no_id(build):
    names = ["_$5 or $\\x^ <b>", "通义千问"]
    folder = build.folder([each for name in names for each in build.episodes("10 11 00 " * 3, name)])
    write_report(folder)
    for plot in ("accuracy", "repeats", "outcomes"):
        assert set(names) <= set(ElementTree.parse(folder.path / f"plots/{plot}.svg").getroot().itertext())
    page = (folder.path / "report.html").read_text("utf-8")
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]+)', page)) <= set(ids)
    assert set(re.findall(r"(?:fill|stroke): (#\w+)", page.split("<body>")[1])) <= set(DARK)


def test_an_axis_of_small_costs_is_marked_at_whole_numbers():
    axes = plots.lines([("a", [(0.2, 0.5), (0.4, 0.6)], 0, False)], "Cost", "Accuracy")
    assert [(each.get_position()[0], each.get_text()) for each in axes.get_xticklabels()] == [
        (0, "0"),
        (1, "1"),
    ]


def test_a_users_matplotlib_settings_leave_the_report_as_it_is(build, tmp_path):
    folder = build.folder(build.episodes("10 11 00"))
    write_report(folder)
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nsavefig.bbox: tight\n")
    done = Workspace(tmp_path)("report", "run", "--out", "again", env={"MPLBACKEND": "absent"})
    assert not done.stderr
    assert (tmp_path / "again/report.html").read_bytes() == (folder.path / "report.html").read_bytes()
