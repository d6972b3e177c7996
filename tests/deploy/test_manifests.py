"""What the Kubernetes manifests say. tests/real/test_kubernetes.py gives them to an API server."""

import json
import re
import shlex
import urllib.request

import pytest

from common.records.status import POOLS
from docs.generate import commands
from gradeq.config import load_config
from gradeq.connect import LONG_TIMEOUT
from tests.deploy.manifests import KUBERNETES, read_manifests
from tests.deploy.stack import ROOT
from tests.support.processes import models, until

BASE, KEDA = read_manifests("base"), read_manifests("keda")
PODS = {
    name: it["spec"]["template"]["spec"] for (_, name), it in BASE.items() if "template" in it.get("spec", ())
}
CONTAINERS = {name: pod["containers"][0] for name, pod in PODS.items()}
WORKER = load_config(KUBERNETES / "base/worker.toml", {}).worker


@pytest.mark.parametrize("name", ["redis", "dashboard", *POOLS])
def test_each_pod_is_restricted_and_has_probes_and_requests(name):
    pod, container = PODS[name]["securityContext"], CONTAINERS[name]
    assert (pod["runAsNonRoot"], pod["seccompProfile"]["type"]) == (True, "RuntimeDefault")
    wanted = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    assert wanted.items() <= container["securityContext"].items()
    assert container.keys() >= {"readinessProbe", "livenessProbe"}
    assert container["resources"]["requests"].keys() >= {"cpu", "memory"}
    if name != "redis":
        commands()[container["args"][0]].make_context("gradeq", container["args"][1:])


@pytest.mark.parametrize("pool", POOLS)
def test_a_worker_has_time_to_drain_and_to_wait_for_redis(pool):
    container = CONTAINERS[pool]
    assert container["args"][:2] == ["worker", pool]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["exec"]["command"] == ["gradeq", "health", pool]
    liveness = container["livenessProbe"]
    assert liveness["periodSeconds"] * (liveness["failureThreshold"] - 1) > LONG_TIMEOUT
    assert (
        PODS[pool]["terminationGracePeriodSeconds"] >= WORKER.drain_seconds + WORKER.reply_grace_seconds + 15
    )


def test_keys_reach_only_workers_and_the_token_only_the_dashboard():
    assert {name for name, pod in PODS.items() if "gradeq-keys" in json.dumps(pod)} == set(POOLS)
    assert {name for name, pod in PODS.items() if "GRADEQ_TOKEN" in json.dumps(pod)} == {"dashboard"}


def test_redis_has_the_settings_that_it_has_under_compose():
    words = CONTAINERS["redis"]["args"]
    shared = shlex.split((ROOT / "deploy/redis.conf").read_text(), comments=True)
    given = {(name.removeprefix("--"), value) for name, value in zip(words[::2], words[1::2], strict=True)}
    assert given >= set(zip(shared[::2], shared[1::2], strict=True))


def test_keda_counts_running_jobs_and_not_the_waiting_ones_of_a_paused_run(cluster, model, bare_python):
    dashboard = cluster.start("dashboard", "--port", 0, env={"GRADEQ_TOKEN": "secret"})
    cluster.worker("agent", concurrency=2, python=str(bare_python))
    model.script["mean"], model.latency = ["The answer is 3."], 600
    tasks = cluster.tasks({f"What is the mean? ({number})": 3 for number in range(5)})
    cluster("submit", tasks, *models(model), "--name", "r")
    site = until(lambda: re.search(r"http://\S+(?=/)", dashboard.log.read_text()))[0]
    for probe in ("readinessProbe", "livenessProbe"):
        assert urllib.request.urlopen(site + CONTAINERS["dashboard"][probe]["httpGet"]["path"]).status == 200

    def needed(pool):
        (trigger,) = KEDA["ScaledObject", pool]["spec"]["triggers"]
        assert int(trigger["metadata"]["targetValue"]) == WORKER.concurrency
        url = trigger["metadata"]["url"].replace("http://dashboard.gradeq.svc:8080", "")
        request = urllib.request.Request(site + url, headers={"Authorization": "Bearer secret"})
        lines = urllib.request.urlopen(request).read().decode().splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)[trigger["metadata"]["valueLocation"]])

    until(lambda: model.in_flight == 2)
    until(lambda: [needed(pool) for pool in POOLS] == [5, 0, 0])
    cluster("pause", "r")
    until(lambda: needed("agent") == 2)
