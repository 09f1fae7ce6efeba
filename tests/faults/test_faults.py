"""The short form of the fault suite: each fault once, on three Kafka brokers and real Triton."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from patentstream.inference.triton import TritonModels
from patentstream.kafka.offsets import committed_lag
from patentstream_models.errors import ModelFailureError
from tests.faults.cluster import Cluster
from tests.faults.faults import FAULTS, endure
from tests.faults.ledger import Ledger
from tests.kafka_tools import need_apache_kafka, need_triton
from tests.support import encoded, eventually, examples


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need_apache_kafka()
    need_triton()
    with Cluster(tmp_path_factory.mktemp("faults"), brokers=3) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture(scope="module")
def ledger(cluster):
    with closing(Ledger(cluster.settings, examples())) as ledger:
        yield ledger


@pytest.mark.parametrize("name", FAULTS)
def test_nothing_is_lost(cluster, ledger, name):
    endure(cluster, ledger, name, filings=2_000, rng=random.Random(name))

    violations = ledger.violations()
    assert violations == dict.fromkeys(violations, 0)


def test_failing_requests_harm_neither_triton_nor_the_requests_beside_them(cluster):
    good = [encoded(fields | {"claims": fields["claims"] * 10}) for fields in examples()] * 6
    bad = encoded({"id": "a", "title": "poison: raise"})

    def failures(batch):
        models, count = TritonModels(cluster.settings), 0
        for _ in range(25):
            try:
                models.enrich(batch)
            except ModelFailureError:
                count += 1
        return count

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(failures, [[bad, *good], [bad], good[:1]])) == [25, 25, 0]


def test_a_poison_event_gets_its_reason_and_its_text_reaches_no_log(cluster, ledger):
    ledger.send_bad("poison: raise")
    ledger.read_until()

    assert "classifier raised ValueError" in ledger.reasons[ledger.sent - 1]
    logs = cluster.logs()
    assert "dead letter" in logs
    assert not [each for each in examples() if each["abstract"][:30] in logs]


@pytest.mark.parametrize(
    "place",
    [
        "delivery:Delivery.deliver",
        "delivery:Delivery._finish",
        "transport.consumer:BatchConsumer._hand_over",
        "transport.starts:Starts.find",
        "transport.driver:ProducerService.on_start",
        "transport.watch:TopicWatch.look",
    ],
)
def test_an_unexpected_error_ends_the_worker_and_loses_nothing(cluster, ledger, place):
    cluster.terminate_worker()
    ledger.send_filings(50)

    assert cluster.add_worker(SABOTAGE_RAISE_IN=place).child.process.wait(60) == 1

    cluster.kill_worker()
    cluster.add_worker()
    ledger.read_until()
    assert not any(ledger.violations().values())
    assert "confidential" not in cluster.logs()


def test_the_suite_notices_a_worker_that_publishes_without_a_lease(cluster, ledger):
    cluster.no_lease_flag.touch()
    with ledger.order_not_promised():
        endure(cluster, ledger, "worker_frozen", filings=100, rng=random.Random(1))
        violations = ledger.violations()
    cluster.no_lease_flag.unlink()

    assert violations.pop("ids that end stale if `source` is ignored") > 0
    assert not any(violations.values())


def test_the_suite_notices_a_worker_that_acknowledges_too_early(cluster, ledger):
    assert cluster.terminate_worker() == 0
    cluster.wait_until_ready(cluster.add_worker(SABOTAGE_ACKNOWLEDGE_EARLY="1"))
    cluster.broken_flag.touch()
    ledger.send_filings(1)
    ledger.read_until(patience=1)
    eventually(lambda: committed_lag(cluster.settings) == 0)
    cluster.terminate_worker()
    cluster.broken_flag.unlink()
    cluster.wait_until_ready(cluster.add_worker())
    ledger.send_filings(50)
    ledger.read_until(at_most_awaited=1)

    violations = ledger.violations()
    assert (violations["lost"], violations["ids that end stale"]) == (1, 1)
