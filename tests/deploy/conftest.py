import shutil

import pytest

from tests.deploy.stack import Stack, find_compose


@pytest.fixture(scope="session")
def compose():
    if not (command := find_compose()):
        pytest.skip("needs `docker compose` or docker-compose 2, but no engine")
    if not shutil.which("make"):
        pytest.skip("needs make")
    return command


@pytest.fixture
def stack(tmp_path, compose):
    machine = Stack(tmp_path / "first", compose)
    yield machine
    machine.close()


@pytest.fixture
def other_stack(tmp_path, compose):
    machine = Stack(tmp_path / "second", compose)
    yield machine
    machine.close()
