"""The faults. Each strikes while filings are under way, and returns once its cause is gone."""

import json
import time

from patentstream.kafka.offsets import committed_lag
from patentstream.local.processes import is_listening
from patentstream.local.services import ask
from patentstream.settings import DEFAULT_PARTITIONS
from tests.kafka_tools import configure_topic
from tests.support import eventually, metric

FAULTS = {}


def fault(function):
    FAULTS[function.__name__] = function
    return function


def endure(cluster, ledger, name, filings, rng):
    """Runs one fault amid `filings` filings. Gives the seconds from its end to having caught up."""
    before = filings // 2
    ledger.send_filings(before)
    ledger.read_until(at_most_awaited=int(before * rng.uniform(0.6, 0.99)))
    FAULTS[name](cluster, ledger, lambda: ledger.send_filings(filings - before))
    healed = time.monotonic()
    ledger.read_until()
    recovery = time.monotonic() - healed
    if not ledger.awaited:
        eventually(lambda: committed_lag(cluster.settings) == 0)
    for worker in cluster.workers:
        worker.child.require_running()
    return recovery


def _ride_out(cluster, dependency, send_more):
    """Waits until the worker has tried again, and checks that it does not ask for a restart."""
    settings = cluster.workers[0].settings
    retries = metric(settings, "patentstream_retries_total", dependency=dependency)
    send_more()
    eventually(
        lambda: metric(settings, "patentstream_retries_total", dependency=dependency) > retries
    )
    assert ask(settings, "/healthz")[0] == 200


@fault
def worker_killed(cluster, ledger, send_more):
    cluster.kill_worker()
    send_more()
    cluster.add_worker()


@fault
def worker_terminated(cluster, ledger, send_more):
    assert cluster.terminate_worker() == 0
    send_more()
    cluster.add_worker()


@fault
def scaled_to_three_and_back(cluster, ledger, send_more):
    for worker in cluster.add_worker(), cluster.add_worker():
        while ask(worker.settings, "/readyz")[0] != 200:
            worker.child.require_running()
            ledger.send_filings(40)
            time.sleep(0.1)
    send_more()
    assert [cluster.terminate_worker(), cluster.terminate_worker()] == [0, 0]


@fault
def triton_killed(cluster, ledger, send_more):
    cluster.triton().kill()
    _ride_out(cluster, "models", send_more)
    assert ask(cluster.workers[0].settings, "/readyz")[0] == 503
    cluster.wait_for_triton()


@fault
def triton_backend_killed(cluster, ledger, send_more):
    cluster.triton().children()[0].kill()
    send_more()
    eventually(lambda: not is_listening(cluster.triton_port))
    cluster.wait_for_triton()


@fault
def triton_frozen(cluster, ledger, send_more):
    server = cluster.triton()
    server.suspend()
    _ride_out(cluster, "models", send_more)
    eventually(lambda: not server.is_running())
    cluster.wait_for_triton()


@fault
def triton_frozen_and_thawed(cluster, ledger, send_more):
    server = cluster.triton()
    server.suspend()
    send_more()
    time.sleep(5)
    server.resume()


@fault
def model_broken(cluster, ledger, send_more):
    cluster.broken_flag.touch()
    _ride_out(cluster, "models", send_more)
    cluster.broken_flag.unlink()


@fault
def worker_terminated_while_models_are_down(cluster, ledger, send_more):
    cluster.broken_flag.touch()
    _ride_out(cluster, "models", send_more)
    assert cluster.terminate_worker() == 0
    cluster.broken_flag.unlink()
    cluster.add_worker()


@fault
def rebalanced_while_models_are_down(cluster, ledger, send_more):
    cluster.wait_until_ready(cluster.add_worker())
    cluster.broken_flag.touch()
    _ride_out(cluster, "models", send_more)
    assert cluster.terminate_worker() == 0
    ledger.send_filings(40)
    settings = cluster.workers[0].settings
    eventually(
        lambda: len(json.loads(ask(settings, "/readyz")[1])["partitions"]) == DEFAULT_PARTITIONS
    )
    cluster.broken_flag.unlink()


@fault
def broker_killed(cluster, ledger, send_more):
    cluster.kafka.process.kill()
    cluster.kafka.process.wait()
    send_more()
    eventually(lambda: ask(cluster.workers[0].settings, "/readyz")[0] == 503)
    assert ask(cluster.workers[0].settings, "/healthz")[0] == 200
    cluster.start_kafka()


@fault
def produce_refused(cluster, ledger, send_more):
    # The broker refuses every record whose timestamp is older than its own clock.
    rule = cluster.settings, cluster.settings.enriched_topic, "message.timestamp.before.max.ms"
    configure_topic(*rule, 0)
    _ride_out(cluster, "kafka", send_more)
    configure_topic(*rule, 2**63 - 1)


def _mixing_in(*kinds):
    def mix_in(cluster, ledger, send_more):
        for kind in kinds:
            ledger.send_bad(kind)
            ledger.send_filings(5)
        send_more()

    return mix_in


FAULTS["oversized_output"] = _mixing_in("oversized", "oversized")
FAULTS["garbage_and_tombstones"] = _mixing_in("garbage", "tombstone", "tombstone", "garbage")
FAULTS["poison"] = _mixing_in("poison: raise", "poison: crash", "poison: hang")
