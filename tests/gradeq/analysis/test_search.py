import json

import pytest

from common.records.episodes import Step

CODE = "df = df.dropna()\nprint(df['Größe'].mean())"


@pytest.fixture
def found(build, cli):
    steps = (
        Step(
            index=0,
            kind="task",
            text=f"Let me look.\n```python\n{CODE}\n```",
            code=CODE,
            error="KeyError: 'x'",
        ),
        Step(index=1, kind="result", text="It is 20 (a.b).", output="first\n\x1b[2Jmean 3.25\nlast"),
    )
    episodes = [
        build.episode(0, "0", steps=steps, diagnosis=("factor_2",)),
        build.episode(0, "1", "b", steps=steps[:1]),
        build.episode(1, "1", stop_message="Blocked by a filter."),
        build.episode(1, "E", "b", error="The provider is down."),
    ]
    build.folder(episodes)

    def search(*arguments):
        done = cli("search", "run", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        hits = map(json.loads, done.stdout.splitlines())
        return {hit["id"]: [each["field"] for each in hit["matches"]] for hit in hits}

    return search


def test_each_part_of_an_episode_is_searched_once(found):
    assert found("DROPNA(") == found("GRÖßE") == {"0:a:0": ["code"], "0:b:0": ["code"]}
    assert found("keyerror") == {"0:a:0": ["error"], "0:b:0": ["error"]}
    assert (found("(a.b)"), found("m.an 3")) == ({"0:a:0": ["reply"]}, {})
    assert (found("is value 1"), found("0:B")) == (
        {"1:a:0": ["question"], "1:b:0": ["question"]},
        {"0:b:0": ["id"]},
    )
    assert found(r"m.an \d\.\d+$", "--regex") == {"0:a:0": ["output"]}
    assert (found("hidden thought"), found("provider")) == ({"1:a:0": ["reasoning"]}, {"1:b:0": ["error"]})
    assert found("blocked") == {"1:a:0": ["stop_message"]}


def test_the_dashboards_filters_apply_together(found):
    for flags in (("--result", "wrong"), ("--variant", "a", "--task", "0"), ("--diagnosis", "factor_2")):
        assert [*found("dropna", *flags)] == ["0:a:0"]
    assert found("dropna", "--variant", "b", "--result", "wrong") == {}
    assert [*found("i", "--status", "error")] == ["1:b:0"]


def test_the_match_is_shown_in_its_line_as_plain_text(found, cli):
    assert cli("search", "run", "3.25").stdout == "0:a:0 (wrong)\n  step 1, output: \\x1b[2Jmean 3.25\n"
    assert json.loads(cli("search", "run", "3.25", "--json").stdout)["task_id"] == "0"


def test_bad_input_is_named(found, cli, monkeypatch):
    monkeypatch.setattr("gradeq.analysis.search._REGEX_SECONDS", 0.05)
    for arguments, message in (
        (("(", "--regex"), "not a regular expression"),
        (("(.*.*.*)*#", "--regex"), "seconds on episode 0:a:0"),
        (("x", "--store-only"), "no run named 'run' in the store"),
        (("",), "some text"),
        (("x", "--variant", "c"), "Choose from a, b"),
        (("x", "--result", "bad"), "correct, wrong"),
    ):
        done = cli("search", "run", *arguments)
        assert (done.returncode, message in done.stderr) == (2, True)
