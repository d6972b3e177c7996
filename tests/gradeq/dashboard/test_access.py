"""Who may see what."""

import re

import pytest

from common.records.episodes import Verdict
from gradeq.dashboard.routes import TABLES
from tests.gradeq.dashboard.made import PNG, graded, plain_run, put_run, step, task
from tests.gradeq.dashboard.served import Site

OPEN = ("/static/", "/healthz", "/login", "/logout", "/leave", "/review/", "/api/review/")
OWNERS = [
    (route.method, re.sub(r"\{action:[^/]+", "pause", route.path).replace("{", "").replace("}", ""))
    for table in TABLES
    for route in table
    if not route.path.startswith(OPEN)
]


def test_another_address_needs_a_token(laptop):
    assert "GRADEQ_TOKEN" in laptop("dashboard", "--host", "0.0.0.0", "--port", 0, expect=2).stderr


def test_a_taken_port_gets_one_message(site):
    assert "Change --port" in site.gradeq("dashboard", "--port", site.port, expect=2).stderr


def test_a_token_guards_all_but_health_and_the_review(tmp_path):
    site = Site(tmp_path, token="right")
    try:
        assert site.get("/healthz").json == {"ok": True}
        for method, path in OWNERS:
            assert site.ask(method, path, Authorization="Bearer wrong").status == 401, path
        owner = {"Authorization": "Bearer right", "Host": "dashboard.test"}
        site.store(lambda store: plain_run(store, "run"))
        link = site.ask("POST", "/api/runs/run/links", {"reviewer": "ann", "scope": "all"}, **owner).json
        assert site.get("/api" + link["path"]).json["total"] == 6
        assert site.ask("GET", "/api/runs", Authorization=f"Bearer {link['secret']}").status == 401

        form = {"Content-Type": "application/x-www-form-urlencoded"}
        assert site.ask("POST", "/login", "token=wrong", **form).status == 401
        signed = site.ask("POST", "/login", "token=right&next=//elsewhere.test", **form)
        cookie = signed.headers["Set-Cookie"]
        assert (signed.headers["Location"], "right" in cookie, "HttpOnly" in cookie) == ("/", False, True)
        site.get("/api/runs", Cookie=cookie.partition(";")[0])
    finally:
        site.close()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(site, headers):
    assert site.ask("GET", "/api/runs", **headers).status == 403
    assert site.ask("POST", "/api/runs/any/cancel", **headers).status == 403


def test_pages_allow_no_inline_script_and_no_other_site(site):
    policy = site.get("/").headers["Content-Security-Policy"]
    assert set(re.findall(r"(?<= )[^ ;]+(?=;|$)", policy)) == {"'none'", "'self'"}


def test_a_followed_link_opens_nothing_else_even_on_loopback(site):
    site.store(lambda store: plain_run(store, "confined"))
    link = site.link("confined", "ann")
    cookie = site.get(link).headers["Set-Cookie"].partition(";")[0]
    for method, path in OWNERS:
        assert site.ask(method, path, Cookie=cookie).status == 403, path
    assert site.ask("DELETE", f"/api/runs/confined/links/{link.rpartition('/')[2]}").status == 200
    assert site.ask("GET", link).status == site.ask("GET", "/api" + link).status == 404


def test_a_link_learns_nothing_of_grades_or_variants_until_its_label_is_in(site):
    async def make(store):
        episodes = []
        for variant in ("secret-a", "secret-b"):
            first = step(0, "Plot.", model="secret", reasoning="secret", figures=("secret.png",))
            steps = (
                first.replace(verdict=Verdict(score=0, summary="secret"), candidates=("secret",)),
                step(1, "secret advice", kind="advice"),
                step(2, "The mean is -3.", kind="nudge", prompt="secret mode"),
            )
            episodes += [await graded(task(n), *steps, variant=variant) for n in range(10)]
        await put_run(store, "secret-run", [task(n) for n in range(10)], episodes)
        await store.add_figure("secret-run", "secret.png", PNG)

    site.store(make)
    site.post("/api/runs/secret-run/audits", size=20)
    link, other = site.link("secret-run", "ann", "audit"), site.link("secret-run", "bo", "audit")
    code = site.get("/api" + link).json["next"]
    item = f"{link}/items/{code}"
    figure = site.get("/api" + item).json["steps"][0]["figures"][0]
    assert site.get(figure).content == PNG
    assert site.ask("GET", f"{other}/items/{code}").status == 404
    site.post(f"/api{other}/items/{site.get('/api' + other).json['next']}", correct=True, note="secret")

    def assert_blind():
        paths = (
            link,
            "/api" + link,
            item,
            item + "?quick=true",
            "/api" + item,
            f"{link}/items/t0",
            figure + "9",
        )
        for reply in (site.ask("GET", path) for path in paths):
            seen = reply.text + str(reply.headers)
            assert not re.search(r"secret|\bsign\b|<mark|keyword|last.number|doubtful|t\d:", seen), seen
        assert next(site.events(link + "/live")) == ("beat", {"trouble": None, "versions": {}})

    assert_blind()
    site.post("/api" + item, correct=False)
    assert site.get("/api" + item).json["revealed"]["diagnosis"] == ["sign"]
    site.post(f"/api{link}/undo")
    assert_blind()

    while code := site.get("/api" + link).json["next"]:
        site.post(f"/api{link}/items/{code}", correct=False)
    history = site.get("/api/runs/secret-run/labels").json["labels"]
    variants = [each["episode_id"].split(":")[1] for each in history[-20:]]
    assert variants not in (sorted(variants), sorted(variants, reverse=True), variants[:2] * 10)
