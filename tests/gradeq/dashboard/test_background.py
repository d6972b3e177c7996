"""What a page says of figures that are being worked out again."""

import asyncio

from jinja2 import Environment, PackageLoader

from gradeq.dashboard import background


async def test_figures_left_from_an_earlier_visit_are_marked_even_while_the_run_goes_on(monkeypatch):
    templates = Environment(loader=PackageLoader("gradeq.dashboard"))
    state, version = templates.get_template("background.html").module.state, 1
    job = background.Background(lambda: asyncio.sleep(0), lambda: version)
    await job.finish()
    version = 2
    assert "up to date" in state(job, "Working", running=False)
    assert not state(job, "Working", running=True).strip()
    monkeypatch.setattr(background, "_OLD_AFTER", -1)
    assert "up to date" in state(job, "Working", running=True)
    await job.finish()
    assert not state(job, "Working", running=True).strip()
