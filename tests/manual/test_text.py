"""The manual names all that gradeq has, and nothing that it lacks."""

import re
import shlex

import pytest

from common.records.settings import RunSettings, WorkerSettings
from docs import generate
from gradeq.config import load_config
from tests.manual.pages import NOT_RUN, PAGES, ROOT, anchors, blocks, code_spans, tokens

COMMANDS = generate.commands()
CONFIGS = sorted(ROOT.glob("examples/**/*.toml"))
each_page = pytest.mark.parametrize("page", PAGES)


def split_command(text):
    """The command that the text begins with, and the rest of it."""
    name = next((name for name in COMMANDS if f"{text} ".startswith(f"{name} ")), None)
    assert name, f"gradeq has no command for: {text}"
    return COMMANDS[name], text.removeprefix(name)


def check_command_lines(script):
    for line in re.findall(r"(?:^#? *gradeq|--rm producer) ([^&>#\n]*)", script.replace("\\\n", " "), re.M):
        command, rest = split_command(line.strip())
        command.make_context("gradeq", shlex.split(rest))


@each_page
def test_a_block_is_run_or_says_why_not(page):
    fences = {token.info for token in tokens(page) if token.type in ("fence", "code_block")}
    assert fences <= {"sh", *NOT_RUN, "text", "csv", "json", "toml", "ini", "python"}


@each_page
def test_command_lines_parse(page):
    for block in blocks(page, "sh", *NOT_RUN):
        check_command_lines(block)


@each_page
def test_commands_in_prose_exist_with_their_options(page):
    for span in code_spans(page):
        if re.match(r"gradeq [a-z]", span):
            command, rest = split_command(span.removeprefix("gradeq "))
            assert set(re.findall(r"--[\w-]+", rest)) <= generate.flags(command) | {"--help"}, span


@each_page
def test_settings_in_blocks_load(page, tmp_path):
    for block in blocks(page, "toml"):
        (tmp_path / "config.toml").write_text(block)
        load_config(tmp_path / "config.toml", {})


@pytest.mark.parametrize("file", CONFIGS, ids=lambda file: file.name)
def test_example_settings_load_and_their_command_lines_parse(file):
    load_config(file, {})
    check_command_lines(file.read_text())


@each_page
def test_links_lead_somewhere(page):
    names = {path: name for name, path in PAGES.items()}
    for token in tokens(page):
        if (link := token.attrs.get("href") or token.attrs.get("src")) and "://" not in link:
            file, _, anchor = link.partition("#")
            target = (PAGES[page].parent / file).resolve() if file else PAGES[page]
            assert target.exists(), link
            assert not anchor or anchor in anchors(names[target]), link


@each_page
def test_the_source_files_that_it_names_exist(page):
    paths = [
        span
        for span in code_spans(page)
        if re.fullmatch(r"(common|producer|grading|workers|gradeq)/[\w/.]*", span)
    ]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    linked = {token.attrs.get("href") for token in tokens("README")}
    assert {str(path.relative_to(ROOT)) for page, path in PAGES.items() if page != "README"} <= linked


def test_the_generated_pages_are_current():
    stale = [file.name for file, text in generate.pages().items() if file.read_text("utf-8") != text]
    assert not stale, "run `make reference`"


def test_the_defaults_in_help_texts_are_those_of_the_settings():
    fields = RunSettings.model_fields | WorkerSettings.model_fields
    for option in generate.options(COMMANDS["run"]):
        if option.name in fields and type(default := fields[option.name].default) in (int, float):
            assert re.search(rf"Default: (mostly )?{default}\.", option.help), option.name
