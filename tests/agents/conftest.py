from pathlib import Path

import pytest

from tests.support.processes import RedisServer, Workspace, until

ROOT = Path(__file__).parents[2]


def agent_worker(workspace, **settings):
    agents = {
        "agents.analyst.command": ["python", str(ROOT / "examples/agents/analyst.py")],
        "agents.moody.command": ["python", str(ROOT / "tests/agents/moody.py")],
        "agents.moody.env.TASKS": str(workspace.folder / "secret.jsonl"),
    }
    return workspace.worker("agent", env={"OPENAI_API_KEY": "sk-of-the-worker"}, **agents, **settings)


@pytest.fixture(scope="session")
def pools(tmp_path_factory):
    """A cluster with one worker in each pool, which the tests here share."""
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    workspace = Workspace(tmp_path_factory.mktemp("pools"), server.url)
    try:
        workspace.worker("grading", wait=False)
        workspace.worker("verifier", wait=False)
        workspace.new_agent_worker = lambda: agent_worker(workspace, lease_seconds=3)
        workspace.agent_worker = workspace.new_agent_worker()
        until(lambda: len(workspace.status().workers) == 3)
        yield workspace
    finally:
        workspace.close()
        server.kill()
