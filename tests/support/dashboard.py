"""Start a workspace's dashboard, and call its API."""

import json
import re
import urllib.error
import urllib.request

from tests.support.processes import until


def start_dashboard(workspace):
    """Returns its URL."""
    dashboard = workspace.start("dashboard", "--port", 0)
    return until(lambda: re.search(r"(http://\S+)/", dashboard.log.read_text()))[1]


def fetch(url, body=None, method=None):
    """Returns the status, and the JSON or else the text. With a body, it is a POST."""
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), method=method)
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        text = reply.read().decode()
    return reply.status, json.loads(text) if reply.headers.get_content_type() == "application/json" else text


def succeed(url, body=None, method=None):
    status, answer = fetch(url, body, method)
    assert status == 200, (url, answer)
    return answer
