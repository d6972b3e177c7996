"""Every page fits a phone, a tablet and a desktop, with long names and long numbers."""

import re

from playwright.sync_api import expect

from gradeq.dashboard.routes import TABLES
from tests.gradeq.dashboard.crowded import crowded_run
from tests.support.layout import DESKTOP, PHONE, check_layout

RUN = "llama-3.1-70b-instruct-on-qrdata-with-nudges-2026-03-01"
SIZES = (PHONE | {"width": 360}, PHONE, {"width": 768, "height": 1024}, DESKTOP)
_NO_PAGES = re.compile(r"^/(api|static|metrics|healthz|logout|leave)|/(live|files|figures|\{kind)")


def every_page(site, **shape):
    """Makes two runs, with labels that disagree. A new route is among the paths unless `_NO_PAGES` has it."""
    episodes = site.store(lambda store: crowded_run(store, RUN, **shape))
    site.store(lambda store: crowded_run(store, f"{RUN}-again", **shape))
    site.post(f"/api/runs/{RUN}/audits", size=8)
    for lenient, reviewer in enumerate(("Maximiliana Featherstonehaugh-Cholmondeley", "bo")):
        link = site.link(RUN, reviewer, "audit")
        for number in range(8 - lenient):
            code = site.get("/api" + link).json["next"]
            site.post(f"/api{link}/items/{code}", correct=number % 3 <= lenient, answer="1234567.891")
    code = site.get("/api" + link).json["next"]
    places = {"run": RUN, "episode": episodes[0], "secret": link.split("/")[-1], "code": code}
    routes = [route.path for table in TABLES for route in table if route.method == "GET"]
    paths = [
        *(path.format(**places) for path in routes if not _NO_PAGES.search(path)),
        *(f"/runs/{RUN}/episodes/{each}" for each in episodes[1:6]),
        f"/runs/{RUN}?q=groupby",
        f"/compare?a={RUN}",
        f"/compare?a={RUN}&b={RUN}-again",
        f"{link}/items/{code}?quick=true",
    ]
    # A reviewer's link may lock its browser out of the owner's pages.
    return sorted(paths, key=lambda path: path.startswith("/review/"))


def test_every_page_fits_and_cuts_no_number(site, visitor):
    page = visitor(site.url)
    for path in every_page(site):
        assert page.goto(site.url + path).ok, path
        expect(page.locator("#work")).to_have_count(0)
        check_layout(page, SIZES)
