import os
import subprocess
import sys
from pathlib import Path

from tests.manual import tutorial


def test_the_tutorial_prints_what_it_says_in_an_empty_folder_with_no_key(laptop):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", tutorial.script()],
        cwd=laptop.folder,
        env=laptop.env | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    tutorial.check(done.stdout, laptop.folder)
