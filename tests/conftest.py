import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The benchmark data, whose licences keep it out of this repository."""
    if not (path := os.environ.get("GRADEQ_TEST_DATA")):
        pytest.skip("set GRADEQ_TEST_DATA to the folder that holds qrdata/ and grading/")
    return Path(path).resolve()
