from contextlib import closing

import pytest

from tests.support.model import ScriptedModel
from tests.training.served import start_dashboard, verified_run


@pytest.fixture(scope="session")
def gym(pools):
    """The shared cluster, with a dashboard and the verified run `base`."""
    with closing(ScriptedModel()) as model:
        pools.url, pools.model = start_dashboard(pools), model
        (pools.folder / "kinds.txt").write_text("A median reported as a mean.")
        verified_run(pools, model, "base", "--error-examples", "kinds.txt")
        pools.asked = [request.body["messages"] for request in model.requests]
        yield pools
