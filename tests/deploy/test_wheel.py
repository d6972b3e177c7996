import subprocess
import sys
import zipfile

import pytest

from tests.deploy.stack import ROOT

PACKAGES = ("common", "producer", "grading", "workers", "gradeq")


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(tmp_path):
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("[!.]*") if file.is_file())
    expected = {str(file.relative_to(ROOT)) for file in files if "__pycache__" not in file.parts}
    built = subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT],
        capture_output=True,
        text=True,
    )
    if "No matching distribution found for hatchling" in built.stderr:
        pytest.skip("pip cannot fetch the build backend")
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_image_is_built_from_the_packages_and_from_nothing_of_the_users():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    let_in = {rule[1:] for rule in rules if rule.startswith("!")}
    assert {name for name in let_in if not (ROOT / name).is_file()} == set(PACKAGES)
