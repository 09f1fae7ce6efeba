"""The faults. Each strikes while filings are under way, and returns once its cause is gone."""

import json
import signal
import time

from patentstream.local.processes import is_listening
from patentstream.local.services import ask
from patentstream.settings import DEFAULT_PARTITIONS
from tests.faults.histories import HISTORIES
from tests.faults.ledger import IDS
from tests.kafka_tools import configure_topic, partitions_of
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
    ledger.settle()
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


def _hold_a_batch(cluster, ledger):
    """Leaves the worker with a batch that it can enrich as soon as `broken_flag` is gone."""
    ledger.settle()
    cluster.broken_flag.touch()
    _ride_out(cluster, "models", lambda: ledger.send_filings(40))


def _let_a_successor_finish(cluster, ledger, send_more):
    cluster.broken_flag.unlink()
    cluster.add_worker()
    ledger.send_filings(IDS)  # so that all that the first worker holds is superseded
    send_more()
    ledger.settle()


def _wait_until_it_has_rejoined(worker):
    def has_rejoined():
        partitions = json.loads(ask(worker.settings, "/readyz")[1])["partitions"]
        return 0 < len(partitions) < DEFAULT_PARTITIONS

    eventually(has_rejoined)


@fault
def worker_frozen(cluster, ledger, send_more):
    [frozen] = cluster.workers
    _hold_a_batch(cluster, ledger)
    frozen.child.process.send_signal(signal.SIGSTOP)
    _let_a_successor_finish(cluster, ledger, send_more)
    cluster.slow_to_notice_flag.touch()
    frozen.child.process.send_signal(signal.SIGCONT)
    _wait_until_it_has_rejoined(frozen)
    cluster.slow_to_notice_flag.unlink()
    assert cluster.terminate_worker() == 0


@fault
def worker_black_holed(cluster, ledger, send_more):
    assert cluster.terminate_worker() == 0
    cluster.wait_until_ready(cut_off := cluster.add_worker(behind_proxy=True))
    ledger.send_filings(IDS)  # so that it has a connection to each leader
    _hold_a_batch(cluster, ledger)
    # What it sent into the hole while it still had its lease lands last.
    with ledger.order_not_promised():
        for proxy in cluster.brokers.proxies:
            proxy.black_hole()
        _let_a_successor_finish(cluster, ledger, send_more)
        healed_ms = time.time() * 1000
        for proxy in cluster.brokers.proxies:
            proxy.heal()
        _wait_until_it_has_rejoined(cut_off)
        assert cluster.terminate_worker(0) == 0
    assert max(ledger.last_published_ms.values()) <= healed_ms


@fault
def all_brokers_killed(cluster, ledger, send_more):
    ledger.flush()
    cluster.brokers.kill_all()
    send_more()
    eventually(lambda: ask(cluster.workers[0].settings, "/readyz")[0] == 503)
    assert ask(cluster.workers[0].settings, "/healthz")[0] == 200
    cluster.brokers.start()


def _leader(cluster, topic):
    return partitions_of(cluster.settings, topic)[0].leader


@fault
def leader_killed(cluster, ledger, send_more):
    """It leads the partition with the group's offsets, and so is the group's coordinator too."""
    cluster.brokers.kill(_leader(cluster, "__consumer_offsets"))
    send_more()
    ledger.read_until()
    assert not ledger.awaited
    cluster.brokers.start()


@fault
def leader_frozen(cluster, ledger, send_more):
    leader = cluster.brokers.nodes[_leader(cluster, cluster.settings.enriched_topic)].process
    leader.send_signal(signal.SIGSTOP)
    send_more()
    ledger.read_until()
    leader.send_signal(signal.SIGCONT)
    assert not ledger.awaited
    cluster.brokers.wait_until_in_sync()


@fault
def produce_refused(cluster, ledger, send_more):
    # The broker refuses every record whose timestamp is older than its own clock.
    rule = cluster.settings, cluster.settings.enriched_topic, "message.timestamp.before.max.ms"
    configure_topic(*rule, 0)
    _ride_out(cluster, "kafka", send_more)
    worker = cluster.workers[0].settings
    eventually(lambda: "writes are refused" in ask(worker, "/readyz")[1])
    configure_topic(*rule, 2**63 - 1)
    eventually(lambda: ask(worker, "/readyz")[0] == 200)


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
# These come last, so that the topic is recreated after its leaders have changed.
FAULTS |= {each.__name__: each for each in HISTORIES}
