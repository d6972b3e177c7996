"""A run's controls in Chromium, with the commands and workers behind them."""

import os
import pty
import shlex
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from common.queues import control
from tests.gradeq.dashboard.made import plain_run
from tests.gradeq.dashboard.served import Site
from tests.support import commands
from tests.support.layout import check_layout
from tests.support.model import Gate, refusal
from tests.support.processes import models, until

ANSWER = "The mean is 3."


@pytest.fixture(scope="module")
def own_site(tmp_path_factory):
    """Not the shared one, since these tests decide which workers there are."""
    served = Site(tmp_path_factory.mktemp("controls"))
    yield served
    served.close()


@pytest.fixture
def matrix(own_site, model, bare_python):
    """The arguments for a run of twelve tasks. Four of them are `odd`."""
    questions = {f"What is the mean of {'odd' if n < 4 else 'plain'} column {n}?": 3 for n in range(12)}
    model.script = {"mean": [ANSWER]}
    return [own_site.gradeq.tasks(questions), *models(model), "--python", bare_python]


@contextmanager
def in_terminal(workspace, *arguments):
    """Yields the process, and what it has printed so far."""
    screen, terminal = pty.openpty()
    device, printed = Path(os.ttyname(terminal)), bytearray()

    def read():
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                printed.extend(chunk)

    threading.Thread(target=read, daemon=True).start()
    command = [*commands.GRADEQ, *map(str, arguments)]
    process = commands.start(command, workspace.folder, workspace.env, device, device, fork=True)
    try:
        yield process, printed
    finally:
        process.kill()
        os.close(terminal)
        os.close(screen)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    return expect(page.locator("#notice"))


def middle(page, name):
    box = page.get_by_role("button", name=name, exact=True).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_run_waits_through_a_pause_in_a_terminal_and_a_hang_gets_true_advice(
    own_site, visitor, model, matrix
):
    model.script = {"mean": [hanging := Gate(ANSWER)]}
    with in_terminal(own_site.gradeq, "run", *matrix, "--name", "attended", "--concurrency", 2) as (
        run,
        printed,
    ):
        until(lambda: hanging.reached == 2)
        page = visitor(f"{own_site.url}/runs/attended")
        expect(page.locator("#standing")).to_contain_text("2 calls under way")
        assert "will help" not in page.locator("#standing").inner_text()

        press(page, "Pause").to_contain_text("Paused.")
        until(lambda: b"Waiting for Resume" in printed)
        hanging.opened.set()
        expect(page.locator("#progress .cell.running")).to_have_count(0)
        assert run.poll() is None
        press(page, "Resume").to_have_text("Resumed. The run is now complete.")
        assert run.wait() == 0
    assert len(own_site.gradeq.episodes("attended")) == len(model.paid()) == 12


def test_a_script_ends_at_a_pause_and_the_page_gives_one_command(own_site, visitor, model, matrix):
    model.script = {"mean": [held := Gate(ANSWER)]}
    key = {"OPENAI_API_KEY": "sk-test"}
    script = own_site.gradeq.start("run", *matrix, "--name", "scripted", "--concurrency", 2, env=key)
    until(lambda: held.reached)
    page = visitor(f"{own_site.url}/runs/scripted")
    press(page, "Pause").to_contain_text("Paused.")
    held.opened.set()
    assert script.wait() == 1
    assert "is incomplete" in script.log.read_text()
    expect(page.locator("#standing")).to_contain_text("It has no workers")

    press(page, "Resume").to_have_text("Resumed. But no worker takes the run.")
    expect(page.locator("#state")).to_have_text("running")
    own_site.gradeq(*shlex.split(page.locator("#standing code").inner_text())[1:], env=key)
    expect(page.locator("#state")).to_have_text("done")
    assert "now complete" not in page.locator("#notice").text_content()
    assert [each["status"] for each in own_site.gradeq.episodes("scripted")] == ["graded"] * 12
    assert {request.headers["Authorization"] for request in model.requests} == {"Bearer sk-test"}
    assert "is for --start-workers" in own_site.gradeq("resume", "scripted", "--out", "x", expect=2).stderr


def test_a_run_that_stops_again_says_so_and_a_cap_can_be_raised(
    own_site, visitor, model, matrix, bare_python
):
    gradeq = own_site.gradeq
    workers = [gradeq.worker(pool, "--python", bare_python, wait=False) for pool in ("agent", "grading")]
    model.script = {"odd": [lambda _: refusal(400, "odd_request", "Too odd.")], "mean": [ANSWER]}
    gradeq("submit", *matrix, "--name", "failing", "--max-tokens-total", 10)
    page = visitor(f"{own_site.url}/runs/failing")
    press(page, "Resume").to_contain_text("Resumed, under the same cap. But the run is paused: the next call")

    page.get_by_label("New cap, in tokens").fill("9000000")
    press(page, "Raise and resume").to_contain_text(
        "The cap is now 9,000,000 tokens. Resumed. But the run ended"
    )
    expect(page.locator("#state")).to_have_text("incomplete")
    expect(page.locator("#accuracy")).to_contain_text("8 of 12 episodes graded, 4 in error")
    assert "failing: incomplete: 8 of 12 episodes graded, 4 in error." in gradeq("status", "failing").stdout
    assert own_site.get("/api/runs/failing").json["state"] == "done"
    check_layout(page)
    assert 'class="pill incomplete"' in own_site.get("/").text
    until(lambda: "no grade for 4 of its episodes" in own_site.get("/compare?a=failing&b=failing").text)

    press(page, "Retry 4 errors").to_contain_text("Queued 4 episodes again. But the run ended incomplete")
    expect(page.locator("#notice")).to_contain_text("Too odd.")
    del model.script["odd"]
    press(page, "Retry 4 errors").to_have_text("Queued 4 episodes again. The run is now complete.")
    for action in ("retry", "resume", "cancel", "pause"):
        reply = own_site.post(f"/api/runs/failing/{action}")
        assert (reply["state"], reply["message"].split(":")[0]) == ("done", f"Nothing to {action}")
    for worker in workers:
        worker.terminate()
        worker.wait()


def test_a_second_click_fires_no_other_action_and_a_cancelled_run_looks_incomplete(own_site, visitor):
    own_site.store(lambda store: plain_run(store, "clicked", right=20, wrong=8))
    waiting = [(f"t{n % 28}:alpha:{1 + n // 28}", n) for n in range(44)]
    own_site.store(lambda store: control.queue_episodes(store, "clicked", waiting))
    page, posts = visitor(f"{own_site.url}/runs/clicked"), []
    page.on("request", lambda it: it.method == "POST" and posts.append(it.url.rpartition("/")[2]))
    state = expect(page.locator("#state"))

    page.mouse.dblclick(*(spot := middle(page, "Pause")))
    state.to_have_text("paused")
    page.mouse.click(*spot)
    page.get_by_role("button", name="Resume").press("Enter")
    state.to_have_text("running")
    page.keyboard.press("Enter")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Cancel").to_contain_text("Cancelled 44 episodes.")
    assert posts == ["pause", "resume", "cancel"]

    state.to_have_text("cancelled")
    expect(page.locator("#progress .big")).to_have_text("28 of 72 graded")
    expect(page.locator("#accuracy")).to_contain_text("Incomplete: 28 of 72 episodes graded, 44 cancelled.")

    # Another button takes the place of the one under the pointer. The click comes in the same instant.
    page.mouse.move(*(spot := middle(page, "Retry cancelled")))
    page.route("**/runs/clicked", lambda route: route.fulfill(body=swapped, content_type="text/html"))
    swapped = own_site.get("/runs/clicked").text.replace("clicked/retry", "clicked/cancel")
    clicked = page.evaluate(
        """async ([x, y]) => {
            await (await import("/static/live.js")).refresh();
            const button = document.elementFromPoint(x, y);
            button.click();
            return button.dataset.post;
        }""",
        spot,
    )
    assert clicked.endswith("/cancel")
    page.unroute("**/runs/clicked")
    page.evaluate("import('/static/live.js').then((live) => live.refresh())")
    press(page, "Retry cancelled").to_contain_text("the run has no agent")
    assert posts[3:] == ["retry"]
