import csv
import io
import json
import re
from pathlib import Path

import pytest

from common.records.tasks import Correction
from common.store.private.server import private_server
from gradeq.analysis.rows import task_row
from gradeq.folders.run_folder import RunFolder

MARKS = "1 1 0 1 " * 10


def fill_in(sheet, label=lambda row: "true"):
    rows = [row | {"label": label(row)} for row in csv.DictReader(io.StringIO(sheet))]
    with Path("filled.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return "filled.csv"


def test_an_audit_is_drawn_labelled_and_reported_from_a_folder_alone(build, cli):
    folder = build.folder(build.episodes(MARKS))
    assert cli("audit", "run", "--size", 12).stdout == cli("audit", "run", "--size", 12).stdout
    sheet = fill_in(cli("labels", "export", "run").stdout)
    assert "12 new or changed" in cli("labels", "import", "run", sheet, "--by", "model").stdout
    assert "0 new or changed" in cli("labels", "import", "run", sheet, "--by", "model").stdout
    summary = json.loads((folder.path / "summary.json").read_bytes())
    assert list(summary["calibration"]) == ["model"]
    assert summary["graders"]["final"]["recall"] == pytest.approx(0.75)
    assert summary["calibration"]["model"]["variants"][0]["accuracy"] == pytest.approx(1)
    assert (len(list(folder.audits())), len(list(folder.labels()))) == (1, 12)
    assert not Path("home").exists()


def test_the_sheet_is_the_same_whatever_the_grades(build, cli):
    episodes = build.episodes(MARKS, "secret-model")
    build.folder(episodes)
    build.folder(
        [each.replace(correct=not each.correct, answer="99", grades={}) for each in episodes], name="flipped"
    )
    sheet = cli("labels", "export", "run", "--hide-variants").stdout
    assert sheet == cli("labels", "export", "flipped", "--hide-variants").stdout
    assert "It is 20." in sheet
    assert "secret-model" not in sheet
    assert "hidden thought" not in sheet
    assert "40 new" in cli("labels", "import", "run", fill_in(sheet)).stdout


def test_labels_keep_their_history_and_can_be_withdrawn(build, cli):
    folder = build.folder([build.episode("-5", "1"), build.episode(1, "0")])
    Path("a.csv").write_text("Episode;Label;Answer read;rtol;Note\n'-5:a:0;WAHR;10,2;0,05;close\n1:a:0;;;;\n")
    Path("b.csv").write_text("id,label\n-5:a:0,withdraw\n")
    for sheet in ("a.csv", "b.csv"):
        assert cli("labels", "import", "run", sheet, "--reviewer", "r1").returncode == 0
    first, second = folder.labels()
    assert (first.episode_id, first.correct, first.answer, first.rtol, first.note) == (
        "-5:a:0",
        True,
        "10.2",
        0.05,
        "close",
    )
    assert second.correct is None
    assert "graders" not in json.loads(cli("report", "run", "--json").stdout)


def test_a_sheet_keeps_settlements_apart_and_its_reviewers_under_one_name(build, cli):
    labels = [build.label("0:a:0", True, reviewer="Kim"), build.label("0:a:0", False, reviewer="bo")]
    folder = build.folder(build.episodes("1"), labels=labels)

    def imported(cells, *flags):
        Path("sheet.csv").write_text(f"episode,label,blind,note\n0:a:0,{cells}\n")
        done = cli("labels", "import", "run", "sheet.csv", "--by", "person", "--reviewer", *flags)
        [row] = csv.DictReader((folder.path / "results.csv").read_text("utf-8-sig").splitlines())
        return int("1 new" in done.stdout), row["label_person"].lower(), row["label_person_flags"]

    assert imported("true,,", " kim") == (0, "", "disputed")
    assert "Reviewers disagree on 1 episode: 0:a:0" in cli("report", "run").stderr
    assert imported("false,,", "KIM", "--settles") == (1, "false", "settled")
    assert imported("true,,sure", "kim") == (1, "false", "settled")
    assert imported("true,no,", "cy", "--settles") == (1, "true", "settled not_blind")
    assert imported("withdraw,,", "cy") == (1, "false", "settled")
    assert {label.reviewer for label in folder.labels()} == {"Kim", "bo", "cy"}
    assert imported("withdraw,,", "kim", "--settles") == (1, "", "disputed")
    assert imported("true,,", "kim", "--settles") == (1, "true", "settled")
    assert imported("withdraw,,", "kim")[1:] == ("false", "")


def test_labels_on_a_truth_that_has_been_corrected_are_asked_for_again(build, cli):
    corrected = {"truth": "20.50", "corrections": [Correction(time=5, earlier_truth="10")]}
    labels = [build.label("0:a:0", False), build.label("1:a:0", False, answer="20.5")]
    tasks = [build.task(n, **corrected) for n in range(2)]
    folder = build.folder(build.episodes("1 1"), tasks, labels=labels)

    def imported(truth):
        Path("sheet.csv").write_text(f"episode;truth;label\n0:a:0;{truth};false\n")
        return cli("labels", "import", "run", "sheet.csv", "--by", "person", "--reviewer", "r1")

    def results():
        rows = csv.DictReader((folder.path / "results.csv").read_text("utf-8-sig").splitlines())
        return [row["label_person"] for row in rows]

    assert "1 label from before a change of truth" in cli("report", "run").stderr
    assert results() == ["", "true"]
    left = csv.DictReader(io.StringIO(cli("labels", "export", "run", "--unlabelled").stdout))
    assert [row["episode"] for row in left] == ["0:a:0"]
    refused = imported("10")
    assert (refused.returncode, "has been corrected to" in refused.stderr) == (2, True)
    assert "1 new" in imported("20,5").stdout
    assert "0 new" in imported("20.50").stdout
    assert results() == ["false", "true"]


def test_an_anonymous_copy_gives_all_spellings_of_a_name_one_alias(build, cli):
    labels = [
        build.label("0:a:0", True, reviewer=name, time=n) for n, name in enumerate(("kim", "bo", "Kim"))
    ]
    build.folder(build.episodes("1"), labels=labels)
    cli("export", "run", "--anonymous", "--out", "copy")
    assert [label.reviewer[-1] for label in RunFolder(Path("copy")).labels()] == ["1", "2", "1"]


def test_a_smaller_audit_warns_and_in_a_terminal_asks_first(build, cli, monkeypatch):
    folder = build.folder(build.episodes(MARKS))
    said = ["Warning" in cli("audit", "run", "--size", size).stderr for size in (3, 12, 8)]
    assert said == [False, False, True]
    monkeypatch.setattr("gradeq.cli.labels._can_ask", lambda: True)
    for answer, status, size in (("n", 1, 8), ("y", 0, 5)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer + "\n"))
        assert cli("audit", "run", "--size", 5).returncode == status
        assert list(folder.audits())[-1].size == size


@pytest.mark.parametrize(
    ("fields", "accepted"),
    [
        ({"truth": "0.081"}, "0.07857 to 0.08343"),
        ({"truth": "-12.5%"}, "-12.875% to -12.125%"),
        ({"truth": "1,234,567.891"}, "1,197,600 to 1,271,600"),
        ({"truth": "1.5 million"}, "1.455 million to 1.545 million"),
        ({"truth": "0.00"}, "-0.00499 to 0.00499"),
        ({"truth": "10", "atol": 0.5, "accept": ("20",)}, "9.5 to 10.5; 19.5 to 20.5"),
        ({"truth": "12", "question": "How many rows are there?"}, None),
        ({"truth": "Paris", "type": "text"}, None),
    ],
)
def test_the_sheet_gives_the_range_that_the_rule_accepts(build, cli, fields, accepted):
    folder = build.folder(build.episodes("1"), [task := build.task(0, **fields)])
    run = folder.run.replace(rules_version=2, first_rules_version=2)
    (folder.path / "run.json").write_text(run.model_dump_json())
    [row] = csv.DictReader(io.StringIO(cli("labels", "export", "run").stdout))
    assert row["rule"].partition("\nAccepted: ")[2] == (accepted or "")
    ends = re.split(" to |; ", accepted) if accepted else []
    assert all(map(task_row(task, run.rules).matches, ends))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("episode,label\n0:a:0,true\n9:z:0,true\n", "line 3: the run has no episode '9:z:0'"),
        ("episode,label\n0:a:0,maybe\n", "line 2: `label` should be true or false"),
        ("episode,label\n0:a:0,true\n0:a:0,false\n", "line 3: an earlier row"),
        ("episode,label,label_by\n0:a:0,true,cat\n", "person or model"),
        ("episode,label,rtol\n0:a:0,true,#DIV/0!\n", "`rtol` should be a share"),
        ("episode,label\n0:a:0,\n", "holds no labels"),
        ("id,answer,correct\n0:a:0,10,true\n", "no `label`"),
    ],
)
def test_a_faulty_sheet_adds_nothing(build, cli, content, message):
    folder = build.folder(build.episodes("1"))
    Path("sheet.csv").write_text(content)
    done = cli("labels", "import", "run", "sheet.csv")
    assert (done.returncode, list(folder.labels())) == (2, [])
    assert message in done.stderr


def test_the_encoding_of_a_sheet_can_be_named(build, cli):
    folder = build.folder(build.episodes("1"))
    Path("sheet.csv").write_text("episode,label,note\n0:a:0,true,ő\n", "cp1250")
    refused = cli("labels", "import", "run", "sheet.csv", "--encoding", "nonesuch")
    assert (refused.returncode, "nonesuch" in refused.stderr) == (2, True)
    cli("labels", "import", "run", "sheet.csv", "--encoding", "cp1250")
    assert [label.note for label in folder.labels()] == ["ő"]


def test_a_filled_in_sheet_is_never_overwritten(build, cli):
    build.folder(build.episodes("1"))
    sheet = Path(fill_in(cli("labels", "export", "run").stdout))
    before = sheet.read_bytes()
    assert cli("labels", "export", "run", "--out", sheet).returncode == 2
    assert sheet.read_bytes() == before


def test_no_label_is_lost_between_a_folder_and_the_store(build, cli, tmp_path):
    folder = build.folder(build.episodes(MARKS) + build.episodes(MARKS, "b"), name="stored")
    path = folder.path.rename(tmp_path / "copy")
    with private_server(tmp_path / "home"):
        assert cli("import", path).returncode == 0
        drawn = cli("audit", "stored", "--size", 8).stdout
        assert cli("audit", path, "--size", 8).stdout == drawn
        sheet = cli("labels", "export", "stored").stdout
        assert cli("labels", "export", path).stdout == sheet
        cli("labels", "import", path, fill_in(sheet), "--reviewer", "in-folder", "--by", "person")
        cli("labels", "import", "stored", fill_in(sheet), "--reviewer", "in-store", "--by", "person")
        assert "Corrected by people" in cli("report", "stored").stdout
        assert cli("report", path, "--json").stdout == cli("report", "stored", "--json").stdout
        assert len(list(RunFolder(path).labels())) == 8, "a report only reads"
        cli("audit", path, "--size", 8)
        assert json.loads(cli("compare", "a", "b", "--json").stdout)["comparisons"][0]["tasks"] == 40
    for place in (path, Path("runs/stored")):
        assert (
            sorted(label.reviewer for label in RunFolder(place).labels())
            == ["in-folder"] * 8 + ["in-store"] * 8
        )
        assert len(list(RunFolder(place).audits())) == 1


def test_a_folder_still_works_when_the_store_is_down(build, cli, tmp_path):
    build.folder(build.episodes("1 0"))
    done = cli("report", "run", "--redis", f"unix://{tmp_path}/none")
    assert done.returncode == 0
    assert "50.0%" in done.stdout
    assert "Using the folder alone" in done.stderr
