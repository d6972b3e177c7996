import pytest

from tests.support.model import ScriptedModel
from tests.support.processes import RedisServer, Workspace
from tests.training.served import start_services, verified_run


@pytest.fixture(scope="session")
def gym(tmp_path_factory):
    """Workers, a dashboard and the verified run `base`, which the tests here share."""
    server, model = RedisServer(tmp_path_factory.mktemp("redis")), ScriptedModel()
    workspace = Workspace(tmp_path_factory.mktemp("gym"), server.url)
    try:
        workspace.url, workspace.model, workspace.redis = start_services(workspace), model, server.client
        (workspace.folder / "kinds.txt").write_text("A median reported as a mean.")
        verified_run(workspace, model, "base", "--error-examples", "kinds.txt")
        workspace.asked = [request.body["messages"] for request in model.requests]
        yield workspace
    finally:
        workspace.close()
        model.close()
        server.kill()
