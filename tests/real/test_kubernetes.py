"""The manifests against a real API server and its controllers, on loopback. With no node, no pod runs.

micromamba create -y -p DIR -c conda-forge kubernetes-server kubernetes-client etcd
GRADEQ_TEST_KUBERNETES=DIR/bin pytest tests/real/test_kubernetes.py
"""

import contextlib
import json
import os
import secrets
import subprocess
from pathlib import Path

import pytest

from tests.deploy.manifests import read_manifests
from tests.manual.pages import ROOT, blocks
from tests.support.certificates import certificate
from tests.support.processes import free_port, until

PROGRAMS = os.environ.get("GRADEQ_TEST_KUBERNETES")
WORKLOADS = {"redis", "agent", "grading", "verifier", "dashboard"}

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="set GRADEQ_TEST_KUBERNETES to kube-apiserver's folder")


class ControlPlane:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        pem, key = certificate(folder, "server")
        port, token, config = free_port(), secrets.token_hex(), folder / "kubeconfig"
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(pem)}
        settings = {
            "clusters": [{"name": "test", "cluster": cluster | {"tls-server-name": "localhost"}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        config.write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "test"} | settings)
        )
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        self._env = {"PATH": f"{PROGRAMS}:{os.defpath}", "HOME": str(folder), "KUBECONFIG": str(config)}

        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._start(
            f"etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peer} "
            f"--initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        )
        self._start(
            f"kube-apiserver --etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port} "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --authorization-mode=RBAC "
            f"--tls-cert-file={pem} --tls-private-key-file={key} --token-auth-file=tokens.csv "
            f"--service-account-key-file={key} --service-account-signing-key-file={key} "
            "--service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24"
        )
        until(lambda: self.shell("kubectl get --raw /readyz").returncode == 0, what="the API server")
        self._start(
            f"kube-controller-manager --kubeconfig={config} --secure-port=0 --leader-elect=false "
            "--controllers=deployment,replicaset,statefulset,serviceaccount"
        )

    def _start(self, command):
        program, *options = command.split()
        with (self._folder / f"{program}.log").open("w") as log:
            process = subprocess.Popen(
                [Path(PROGRAMS, program), *options], cwd=self._folder, env=self._env, stdout=log, stderr=log
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

    def shell(self, script, given=None):
        return subprocess.run(
            ["sh", "-ec", script], cwd=ROOT, env=self._env, input=given, capture_output=True, text=True
        )

    def must(self, script, given=None):
        """A warning, such as Pod Security's about a template, fails too."""
        done = self.shell(script, given)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def get(self, kinds):
        return json.loads(self.must(f"kubectl -n gradeq get {kinds} -o json"))["items"]


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        plane = ControlPlane(tmp_path_factory.mktemp("kubernetes"), stack)
        plane.must(next(block for block in blocks("deploy-on-kubernetes", "sh setup") if "apply -k" in block))
        yield plane


def pods(kubernetes):
    def all_made():
        found = {it["metadata"]["labels"]["app.kubernetes.io/component"]: it for it in kubernetes.get("pods")}
        return found.keys() == WORKLOADS and found

    return until(all_made, what="a pod from each template")


def test_each_template_makes_a_pod_whose_secrets_and_config_exist(kubernetes):
    data = {it["metadata"]["name"]: it["data"] for it in kubernetes.get("secrets,configmaps")}
    written = read_manifests("base")
    for name, pod in pods(kubernetes).items():
        (container,) = pod["spec"]["containers"]
        template = written.get(("Deployment", name)) or written["StatefulSet", name]
        assert container["args"] == template["spec"]["template"]["spec"]["containers"][0]["args"]
        assert container["image"] in ("gradeq:local", "redis:7.2")
        for secret in (it["valueFrom"]["secretKeyRef"] for it in container["env"] if "valueFrom" in it):
            assert secret["key"] in data[secret["name"]]
        for config in (it["configMap"] for it in pod["spec"]["volumes"] if "configMap" in it):
            assert "worker.toml" in data[config["name"]]


@pytest.mark.parametrize("name", sorted(WORKLOADS))
def test_the_restricted_level_is_enforced(kubernetes, name):
    pod = pods(kubernetes)[name] | {"metadata": {"name": "copy"}}
    create = "kubectl -n gradeq create --dry-run=server -f -"
    kubernetes.must(create, json.dumps(pod))
    del pod["spec"]["containers"][0]["securityContext"]["capabilities"]
    assert 'violates PodSecurity "restricted' in kubernetes.shell(create, json.dumps(pod)).stderr


def test_the_overlay_applies_and_keeps_the_number_of_workers(kubernetes):
    """These stand-ins for KEDA's definitions accept any fields."""
    for kind in ("ScaledObject", "TriggerAuthentication"):
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{kind.lower()}s.keda.sh"},
            "spec": {
                "group": "keda.sh",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
            },
        }
        kubernetes.must("kubectl create -f -", json.dumps(definition))
    kubernetes.must("kubectl wait --for=condition=Established crd --all")
    kubernetes.must("kubectl -n gradeq scale deployment agent --replicas 4")
    kubernetes.must("kubectl apply -k deploy/kubernetes/keda")
    replicas = {it["metadata"]["name"]: it["spec"]["replicas"] for it in kubernetes.get("deployments")}
    scaled = [it["spec"]["scaleTargetRef"]["name"] for it in kubernetes.get("scaledobjects")]
    assert {name: replicas[name] for name in scaled} == {"agent": 4, "grading": 1, "verifier": 1}
