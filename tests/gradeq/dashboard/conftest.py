import shutil

import pytest

# The headless shell is first because it takes a third of the CPU of the whole browser.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Playwright turns Chromium's sandbox off by itself, for root and for others.
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, no async test can run in this thread."""
    from playwright.sync_api import expect, sync_playwright

    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        pytest.skip("these tests need Chromium on PATH")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET.split())
        yield launched
        launched.close()


@pytest.fixture
def visitor(browser):
    """Opens a URL in a browser profile of its own. A script error or a policy breach fails the test."""
    contexts, problems = [], []

    def visit(url, **options):
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems
