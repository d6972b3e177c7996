"""The server that replays recorded answers to QRData, from the folder of test data."""

import contextlib
import json
import subprocess
import sys
import urllib.request


@contextlib.contextmanager
def standin(shared, *options):
    """Yields the base URL."""
    command = [sys.executable, shared / "tools" / "standin-model", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def stats(url):
    with urllib.request.urlopen(f"{url}/stats") as reply:
        return json.load(reply)


def replay_flags(shared, url, model="programmer"):
    """The 144 numerical tasks that have a recorded answer."""
    tasks = [shared / "qrdata" / "dsgym-qrdata.json", "--data", shared / "qrdata" / "data.zip"]
    roles = ["--model", model, "--inspector-model", "inspector", "--judge-model", "judge"]
    return [*tasks, "--type", "numerical", "--skip-missing", *roles, "--base-url", url]
