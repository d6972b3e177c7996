import pytest

from tests.support.processes import RedisServer, Workspace


@pytest.fixture(scope="session")
def pools(tmp_path_factory):
    """A cluster with one worker in each pool, which the tests here share."""
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    workspace = Workspace(tmp_path_factory.mktemp("pools"), server.url)
    workspace.worker("grading", wait=False)
    workspace.worker("agent", wait=False)
    workspace.worker("verifier")
    yield workspace
    workspace.close()
    server.kill()
