"""Signing in and out in Chromium, directly and behind nginx with TLS, and the owner as a reviewer."""

import shutil
import socket
import subprocess

import pytest
from playwright.sync_api import expect

from common.queues import control
from tests.gradeq.dashboard.made import plain_run
from tests.gradeq.dashboard.served import Site
from tests.support.certificates import certificate
from tests.support.processes import free_port, until

TOKEN = "a long secret"
NGINX = """
user {user} {group}; daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder};
  fastcgi_temp_path {folder}; scgi_temp_path {folder}; uwsgi_temp_path {folder};
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {pem}; ssl_certificate_key {key};
    location / {{ proxy_pass {upstream}; {setting} }}
  }}
}}
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    served = Site(tmp_path_factory.mktemp("guarded"), token=TOKEN)
    yield served
    served.close()


@pytest.fixture(params=["proxy_set_header Host $http_host;", ""], ids=["host-passed", "host-rewritten"])
def proxy(request, guarded, tmp_path):
    if not (nginx := shutil.which("nginx")):
        pytest.skip("this test needs nginx on PATH")
    (pem, key), port, config = certificate(tmp_path, "proxy"), free_port(), tmp_path / "nginx.conf"
    values = {"pem": pem, "key": key, "upstream": guarded.url, "setting": request.param}
    config.write_text(NGINX.format(folder=tmp_path, port=port, user=pem.owner(), group=pem.group(), **values))

    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-e", "stderr", "-c", config]) as process:
        try:
            until(listening)
            yield f"https://localhost:{port}"
        finally:
            process.terminate()


def sign_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_wrong_token_and_a_reload_do_no_harm_and_signing_out_ends_access(guarded, visitor):
    guarded.store(lambda store: plain_run(store, "first"))
    page = visitor(wanted := f"{guarded.url}/runs/first?result=wrong&page=1")
    for again in (page.reload, lambda: page.goto(page.url)):
        sign_in(page, "wrong")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        again()
    sign_in(page)
    assert page.url == wanted
    expect(page.locator("[data-episode]")).to_have_count(2)

    other = page.context.new_page()
    other.goto(f"{guarded.url}/runs/first/audit")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.goto(wanted).status == 401
    expect(other.get_by_label("Token")).to_be_visible()
    for path in ("/login", "/logout", "/leave"):
        assert page.goto(guarded.url + path).status == 200


def test_sign_in_actions_and_live_updates_pass_a_tls_proxy(guarded, proxy, visitor):
    name = f"proxied-{proxy.rpartition(':')[2]}"
    guarded.store(lambda store: plain_run(store, name))
    page = visitor(f"{proxy}/runs/{name}", ignore_https_errors=True)
    sign_in(page)
    assert page.url == f"{proxy}/runs/{name}"
    assert [(it["secure"], it["httpOnly"]) for it in page.context.cookies()] == [(True, True)]
    expect(page.locator("#link")).to_have_text("live")

    guarded.store(lambda store: control.queue_episodes(store, name, [("t0:alpha:1", 0)]))
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#state")).to_have_text("paused")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert not page.context.cookies()


def test_another_site_is_refused_with_a_token_too(guarded):
    headers = {"Authorization": f"Bearer {TOKEN}", "Origin": "https://other.test"}
    for fetched in ({}, {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site"}):
        assert guarded.ask("POST", "/api/runs/any/cancel", **headers, **fetched).status == 403


@pytest.mark.parametrize("with_token", [False, True])
def test_the_owner_reviews_in_another_tab_while_a_reviewer_sees_no_grades(site, guarded, visitor, with_token):
    served = guarded if with_token else site
    served.store(lambda store: plain_run(store, "two-tabs"))
    body, run = {"reviewer": "ann", "scope": "all"}, f"{served.url}/runs/two-tabs"
    link = served.ask("POST", "/api/runs/two-tabs/links", body, Authorization=f"Bearer {TOKEN}").json["path"]
    owner = visitor(run)
    if with_token:
        sign_in(owner)
    assert owner.context.new_page().goto(served.url + link).status == 200
    assert owner.reload().status == 200
    expect(owner.locator("#accuracy")).to_contain_text("66.7%")
    expect(owner.locator("#link")).to_have_text("live")

    reviewer = visitor(served.url + link)
    for _ in range(2):
        assert reviewer.goto(run).status == 403
