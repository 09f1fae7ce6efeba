"""The chart on a real API server, and its Pods as real processes against a Kafka with SASL.

Every Pod runs in what the Dockerfile's `worker` target installs, so none of them has torch.
"""

import json
import platform
import subprocess
import time
from copy import deepcopy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from patentstream.cli.probe import probe
from patentstream.errors import UnavailableError
from patentstream.local.triton_install import installed_triton
from patentstream.settings import Settings
from tests.alerts_tools import receiver
from tests.deploy.chart import CHART, EVERYTHING
from tests.deploy.control_plane import control_plane
from tests.deploy.images import Image
from tests.deploy.node import COMPONENT, Node
from tests.kafka_tools import consume, need_program, need_triton, produce
from tests.support import REPOSITORY, encoded, eventually, filing
from tests.system.test_security import PASSWORD, listeners, pem  # noqa: F401

NAMESPACE = "/api/v1/namespaces/patents"
OWN_MODELS = REPOSITORY / "tests" / "released" / "models-2"
SERVERS = ("triton", "alerts", "dashboard", "worker")


def triton_image(worker_image, folder):
    """The image's entry point and the worker's packages, on the tritonserver of the wheel."""
    need_triton()
    triton = installed_triton()
    (folder / "tritonserver").write_text(
        f"#!/bin/sh\nPATH={triton.programs}:$PATH LD_LIBRARY_PATH={triton.libraries}"
        f" exec {triton.server} --backend-directory={triton.backends} --allow-gpu-metrics=false"
        ' --grpc-address="$POD_ADDRESS" --metrics-address="$POD_ADDRESS" "$@"\n'
    )
    (folder / "tritonserver").chmod(0o755)
    path = {"PATH": f"{folder}:{worker_image.environment['PATH']}"}
    return Image(worker_image.environment | path, [REPOSITORY / "docker" / "serve-models"])


@pytest.fixture(scope="module")
def cluster(listeners, pem, worker_image, tmp_path_factory):  # noqa: F811
    folder = tmp_path_factory.mktemp("cluster")
    program = need_program("helm")
    with control_plane(folder) as api, receiver() as chat:
        images = {
            "patentstream-triton:0.1.0": triton_image(worker_image, folder),
            "patentstream-worker:0.1.0": worker_image,
        }
        _prepare_namespace(api, pem, chat.url)
        values = deepcopy(EVERYTHING)
        values["kafka"]["bootstrapServers"] = listeners["SASL"]
        values["worker"] = {"replicas": 1}
        values["settings"] = {"startup_timeout_seconds": 300}  # nothing here restarts a Pod
        # These need their operators' definitions. test_chart.py checks them by their schemas.
        del values["keda"], values["monitoring"]["serviceMonitor"]
        del values["monitoring"]["prometheusRule"]
        (folder / "values.json").write_text(json.dumps(values))

        with Node(api, "patents", images, {"models": OWN_MODELS}, folder) as node:

            def helm(*arguments):
                options = ["--namespace=patents", f"--kubeconfig={folder}/kubeconfig"]
                with subprocess.Popen(
                    [program, *map(str, arguments), *options],
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                ) as process:
                    while process.poll() is None:
                        node.run_hooks()
                        time.sleep(0.1)
                    output = process.stdout.read()
                assert process.returncode == 0, output + node.logs()
                return output

            output = helm("install", "patentstream", CHART, f"--values={folder}/values.json")
            pods = {name: eventually(partial(node.start, name)) for name in SERVERS}
            for pod in pods.values():
                pod.child.wait_until(partial(pod.passes, "startup"))
                pod.child.wait_until(partial(pod.passes, "readiness"))
            yield SimpleNamespace(
                api=api, node=node, helm=helm, installed=output, chat=chat, **pods
            )
    for region in Path("/dev/shm").glob(f"patentstream_{platform.node()}_*"):
        region.unlink(missing_ok=True)


def _prepare_namespace(api, pem, chat_url):  # noqa: F811
    levels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    namespace = {"metadata": {"name": "patents", "labels": levels}}
    api.post("/api/v1/namespaces", json=namespace).raise_for_status()
    secrets = {
        "kafka": {"authority": (pem / "ca").read_text(), "username": "ada", "password": PASSWORD},
        "client": {
            "tls.crt": (pem / "client.crt").read_text(),
            "tls.key": (pem / "locked client.key").read_text(),
            "password": PASSWORD,
        },
        "dashboard": {"token": "sixteen or more characters"},
        "webhooks": {"CHAT_URL": chat_url},
    }
    for name, data in secrets.items():
        secret = {"metadata": {"name": name}, "stringData": data}
        api.post(f"{NAMESPACE}/secrets", json=secret).raise_for_status()


def test_every_pod_is_admitted_at_the_restricted_level(cluster):
    pods = cluster.node.read("pods")["items"]

    components = {pod["metadata"]["labels"][COMPONENT] for pod in pods}
    assert components >= {"worker", "triton", "dashboard", "alerts", "topics"}
    assert "warning" not in cluster.installed.lower()
    for pod in pods:
        assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_the_same_pod_is_refused_once_it_may_run_as_root(cluster):
    def create(spec):
        pod = {"metadata": {"name": "copy"}, "spec": spec}
        return cluster.api.post(f"{NAMESPACE}/pods?dryRun=All", json=pod)

    spec = cluster.worker.spec
    refused = create(spec | {"securityContext": spec["securityContext"] | {"runAsUser": 0}})

    assert create(spec).status_code == 201
    assert refused.status_code == 403
    assert 'violates PodSecurity "restricted' in refused.json()["message"]


def test_the_disruption_budgets_cover_their_pods(cluster):
    def covered():
        budgets = cluster.api.get("/apis/policy/v1/poddisruptionbudgets").json()["items"]
        return {b["metadata"]["name"]: b["status"]["expectedPods"] for b in budgets}

    eventually(lambda: covered() == {"patentstream-triton": 1, "patentstream-worker": 1})


def test_a_filing_is_enriched_and_alerted_without_torch(cluster, listeners):  # noqa: F811
    plain = Settings.model_construct(kafka_bootstrap_servers=listeners["PLAINTEXT"])

    produce(plain, encoded(filing()))
    [event] = consume(plain, plain.enriched_topic, 1)

    own = json.loads((OWN_MODELS / "value" / "manifest.json").read_text())["version"]
    assert json.loads(event.value())["models"]["value"] == own
    assert cluster.worker.environment["PATENTSTREAM_KAFKA_SECURITY_PROTOCOL"] == "SASL_SSL"
    assert b"No module" in cluster.worker.execute(["python", "-c", "import torch"]).stderr
    [posted] = eventually(lambda: cluster.chat.got)
    assert filing()["id"].encode() in posted.body


def test_every_server_is_alive_and_serves_its_metrics(cluster):
    for name in SERVERS:
        assert getattr(cluster, name).passes("liveness"), name
    assert "patentstream_events_total" in cluster.worker.get("/metrics", "metrics").text
    assert "patentstream_alert" in cluster.alerts.get("/metrics", "metrics").text
    assert "nv_inference_count" in cluster.triton.get("/metrics", "metrics").text


def test_the_dashboard_shows_nothing_without_its_token(cluster):
    assert cluster.dashboard.get("/status", "http").status_code == 401
    assert "patentstream_gaps_total" in cluster.dashboard.get("/metrics", "http").text


def test_helm_test_passes(cluster):
    assert cluster.helm("test", "patentstream").count("Succeeded") == 3


def test_an_upgrade_to_mutual_tls_and_its_rollback(cluster, listeners):  # noqa: F811
    def protocol():
        path = "/apis/apps/v1/namespaces/patents/deployments/patentstream-worker"
        [container] = cluster.api.get(path).json()["spec"]["template"]["spec"]["containers"]
        return next(e["value"] for e in container["env"] if e["name"].endswith("PROTOCOL"))

    changes = (
        f"kafka.bootstrapServers={listeners['MUTUAL']},kafka.sasl.secretName=,"
        "kafka.clientCertificate.secretName=client,kafka.clientCertificate.passwordKey=password"
    )
    # It succeeds only if the Job that makes the topics gets in with the certificate.
    cluster.helm("upgrade", "patentstream", CHART, "--reuse-values", f"--set={changes}")
    assert protocol() == "SSL"

    cluster.helm("rollback", "patentstream")
    assert protocol() == "SASL_SSL"


@pytest.mark.parametrize("name", ["worker", "dashboard", "alerts"])
def test_a_server_ends_cleanly_within_its_grace_period(cluster, name):
    pod = getattr(cluster, name)

    pod.child.process.terminate()

    assert pod.child.process.wait(pod.spec["terminationGracePeriodSeconds"]) == 0


def test_only_the_inference_notices_a_hung_backend(cluster, monkeypatch):
    """Last, since Triton may not survive it."""
    monkeypatch.setattr(Settings, "triton_deadline_seconds", 0.5)
    _, command, *options = cluster.triton.container["livenessProbe"]["exec"]["command"]
    assert command == probe.name
    backend = psutil.Process(cluster.triton.child.process.pid).children()[0]

    backend.suspend()
    try:
        result = CliRunner().invoke(
            probe, [*options, f"--triton-url={cluster.triton.address}:8001"]
        )
        assert cluster.triton.passes("readiness")
    finally:
        backend.resume()
        cluster.triton.child.process.kill()  # as a kubelet would; a clean stop is slow now

    assert isinstance(result.exception, UnavailableError)
    assert "deadline" in str(result.exception).lower()
