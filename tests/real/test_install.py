"""A new user's first minutes: not root, no Redis on PATH, and a folder with a `common.py` of their own.

It installs the last commit from the package index. GRADEQ_TEST_INSTALL names a Python that the user can run.
When root runs the test, GRADEQ_TEST_USER names that user.
"""

import json
import os
import pwd
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.manual import tutorial
from tests.support.model import code
from tests.support.processes import models, read_lines

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("GRADEQ_TEST_INSTALL")

pytestmark = [
    pytest.mark.skipif(not PYTHON, reason="set GRADEQ_TEST_INSTALL to the Python to install gradeq for"),
    pytest.mark.timeout(1800),
]

INSTALLS = {
    "clone": 'cd clone && pip install ".[embedded]"',
    "wheel": 'pip wheel --no-deps ./clone && pip install "$(echo gradeq-*.whl)[embedded]"',
    # Older pips refuse a named requirement whose URL has no host.
    "git": 'pip install "gradeq[embedded] @ git+file://localhost$HOME/clone"',
}


@pytest.fixture
def home():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def shell(home):
    """Runs a line as the user, in their home, which holds a clone, a project and a new environment."""
    user = os.environ.get("GRADEQ_TEST_USER") if os.geteuid() == 0 else None
    if os.geteuid() == 0 and not user:
        pytest.skip("as root, set GRADEQ_TEST_USER to an ordinary user")
    subprocess.run(["git", "clone", "--quiet", ROOT, home / "clone", "--no-hardlinks"], check=True)
    (home / "project/workers").mkdir(parents=True)
    for name in ("common.py", "workers/__init__.py"):
        (home / "project" / name).write_text("raise SystemExit('the user\\'s own module was imported')\n")
    (home / "empty").mkdir()
    (home / "bin").mkdir()
    for tool in ("git", "uname", "bash", "cat", "sleep"):
        (home / "bin" / tool).symlink_to(shutil.which(tool))
    if user:
        subprocess.run(["chown", "-hR", f"{user}:", home], check=True)
    identity = {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []} if user else {}
    env = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_"))}
    env |= {"HOME": str(home), "PATH": f"{home}/venv/bin:{home}/bin"}

    def run(line):
        done = subprocess.run(line, shell=True, cwd=home, env=env, capture_output=True, text=True, **identity)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(f"{PYTHON} -m venv venv")
    return run


@pytest.mark.parametrize("source", INSTALLS)
def test_the_tutorial_and_the_demo_run_and_agent_code_cannot_read_the_truths(source, shell, home, model):
    shell(INSTALLS[source])
    tutorial.check(shell(f"cd empty && bash -c {shlex.quote(tutorial.script())} 2>&1"), home / "empty")

    shell("cd project && gradeq demo && python -m gradeq status demo")
    episodes = read_lines(home / "project/runs/demo/episodes.jsonl")
    assert [episode["status"] for episode in episodes] == ["graded"] * 12
    assert len({episode["outcome"] for episode in episodes}) == 4
    assert (home / "project/.gradeq/redis/engine").read_text() == "valkey"

    truths = [str(file) for file in home.glob("**/demo/tasks.jsonl")]
    assert any("site-packages" in file for file in truths)
    cell = f"""
import pandas
for file in [pandas.__file__, *{truths}]:
    try:
        print(bool(open(file).read()))
    except OSError as error:
        print(type(error).__name__)"""
    model.script["Look around"] = [code(cell), "The answer is 1."]
    (home / "project/look.jsonl").write_text(json.dumps({"question": "Look around.", "answer": "1"}))
    shell(f"cd project && gradeq run look.jsonl --name look {' '.join(models(model))}")
    (episode,) = read_lines(home / "project/runs/look/episodes.jsonl")
    assert episode["steps"][0]["output"].split() == ["True"] + ["PermissionError"] * len(truths)
