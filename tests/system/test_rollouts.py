"""Two real Triton replicas behind one name, which share a model folder, under a running stream.

The first runs its networks as Triton models of their own, and the second inside `enrich`.
"""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from patentstream.cli.models.repository import rollback, rollout
from patentstream.local.processes import free_port
from patentstream.local.triton_server import triton_server
from patentstream.settings import Settings
from patentstream_models.names import MODELS
from patentstream_models.repository import store
from tests.kafka_tools import need_triton, new_consumer, produce
from tests.rollout_tools import failing_the_canaries, force, new_version
from tests.support import encoded, eventually, filing, metric

SHIPPED = store.load("value").version
HOSTS = "127.0.0.2", "127.0.0.1"

# Stands in for the cluster's DNS, in the worker alone: localhost has the addresses in a file.
NAME_SERVICE = """
import pathlib, socket

real = socket.getaddrinfo


def getaddrinfo(host, *arguments, **options):
    hosts = pathlib.Path({file!r}).read_text().split() if host == "localhost" else [host]
    return [found for each in hosts for found in real(each, *arguments, **options)]


socket.getaddrinfo = getaddrinfo
"""


def command(which, *arguments):
    CliRunner().invoke(which, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def inference(replicas):
    return {"triton_url": f"localhost:{replicas[0].port}"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    command(rollout, folder := tmp_path_factory.mktemp("models"))
    return folder


@pytest.fixture(scope="module")
def replicas(root, tmp_path_factory):
    need_triton()
    port, started = free_port(), []
    with ExitStack() as stack:
        for host, networks in zip(HOSTS, ["all", "none"], strict=True):
            settings = Settings.model_construct(
                models_dir=root,
                triton_networks=networks,
                triton_url=f"{host}:{port}",
                metrics_port=free_port(),
            )
            folder, arguments = tmp_path_factory.mktemp("triton"), [f"--grpc-address={host}"]
            server = triton_server(port, folder, settings, arguments, settings.metrics_port)
            started.append(
                SimpleNamespace(child=stack.enter_context(server), settings=settings, port=port)
            )
        yield started


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Sets the addresses that the worker's triton_url stands for."""
    file = tmp_path / "addresses"
    file.write_text(" ".join(HOSTS))
    (tmp_path / "sitecustomize.py").write_text(NAME_SERVICE.format(file=str(file)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return lambda *hosts: file.write_text(" ".join(hosts))


@contextmanager
def running_stream(settings):
    """Gives a function for the events so far. On leaving, every filing must have come out, once."""
    sent, events, stop = [], [], threading.Event()

    def send():
        while not stop.wait(0.1):
            ids = [str(len(sent) + at) for at in range(3)]
            produce(settings, *(encoded(filing(id=each)) for each in ids))
            sent.extend(ids)

    with new_consumer(settings, settings.enriched_topic) as consumer:

        def so_far():
            events.extend(json.loads(each.value()) for each in consumer.consume(500, 0.1))
            return events

        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(send)
            try:
                yield so_far
            finally:
                stop.set()
        sending.result()
        eventually(lambda: len(so_far()) >= len(sent))
    assert Counter(event["id"] for event in events) == Counter(sent)


def wait_for_more(so_far, count=12):
    before = len(so_far())
    eventually(lambda: len(so_far()) >= before + count)
    return so_far()[-3:]


def wait_until_served(replicas, version):
    for each in replicas:
        eventually(
            lambda s=each.settings: metric(s, "patentstream_served_version", version=version)
        )
        assert metric(each.settings, "patentstream_served_version", model="value") == 1


def calls(replica):
    return metric(replica.settings, "nv_inference_request_success_total", model="enrich")


def test_a_new_replica_a_rollout_a_refusal_a_crash_and_a_rollback_lose_nothing(
    settings, root, replicas, publish, start_worker
):
    sound, faulty = new_version(root, "sound"), failing_the_canaries(root)
    publish(HOSTS[1])
    start_worker()

    with running_stream(settings) as so_far:

        def versions_now():
            return {event["models"]["value"] for event in wait_for_more(so_far)}

        assert versions_now() == {SHIPPED}
        assert calls(replicas[0]) == 0

        publish(*HOSTS)
        eventually(lambda: calls(replicas[0]) > 2)
        spread = [calls(each) for each in replicas]
        eventually(lambda: all(calls(r) > n + 3 for r, n in zip(replicas, spread, strict=True)))

        command(rollout, root, sound)
        wait_until_served(replicas, sound)
        eventually(lambda: versions_now() == {sound})

        force(root, faulty)
        for each in replicas:
            eventually(lambda s=each.settings: metric(s, "patentstream_rollout_refused") == 1)
            assert "value refused a rollout" in each.child.log.read_text()
        assert metric(settings, "patentstream_retries_total") == 0

        for each in replicas:
            for process in psutil.Process(each.child.process.pid).children(recursive=True):
                if process.name().startswith("python") and {"enrich", "value"} & {
                    *process.cmdline()
                }:
                    process.kill()
        before = calls(replicas[0])
        eventually(lambda: calls(replicas[0]) > before + 2)
        assert versions_now() == {sound}

        command(rollback, root)
        command(rollback, root)
        wait_until_served(replicas, SHIPPED)
        eventually(lambda: versions_now() == {SHIPPED})

        assert {event["models"]["value"] for event in so_far()} == {SHIPPED, sound}

    assert not any(metric(each.settings, "patentstream_rollout_refused") for each in replicas)


def test_a_frozen_or_dead_shadow_and_a_dead_replica_lose_nothing(
    settings, replicas, publish, start_worker
):
    """Last, since it kills a replica. That one is also the shadow candidate."""
    leaving = replicas[0]
    settings.shadow_url, settings.shadow_share = leaving.settings.triton_url, 1.0
    publish(HOSTS[1])
    worker = start_worker()

    def skipped(reason):
        return metric(settings, "patentstream_shadow_skipped_total", reason=reason)

    def comparisons(**labels):
        return metric(settings, "patentstream_shadow_comparisons_total", **labels)

    with running_stream(settings) as so_far:
        eventually(lambda: all(comparisons(model=name, outcome="agree") > 9 for name in MODELS))
        assert comparisons(outcome="disagree") == 0
        assert metric(settings, "patentstream_shadow_model_info", version=SHIPPED) == 1

        server = psutil.Process(leaving.child.process.pid)
        server.suspend()
        eventually(lambda: skipped("queue_full"))
        wait_for_more(so_far)
        server.resume()
        assert metric(settings, "patentstream_retries_total") == 0

        publish(*HOSTS)
        eventually(lambda: worker.log.read_text().count("using a Triton replica") == 2)

        server.kill()
        eventually(lambda: skipped("unavailable"))
        wait_for_more(so_far)
        assert metric(settings, "patentstream_retries_total") == 1
