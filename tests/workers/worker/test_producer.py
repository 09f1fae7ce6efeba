"""The worker's producer, on librdkafka's built-in cluster."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException, Producer
from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner import murmur2

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.health.status import Status
from patentstream.kafka.records import Message
from patentstream.local.builtin_cluster import builtin_cluster
from patentstream.local.processes import free_port
from patentstream.settings import Settings
from patentstream.worker.transport.config import MAX_REQUEST_BYTES, QUEUED_SECONDS, SESSION_SECONDS
from patentstream.worker.transport.lease import Lease
from patentstream.worker.transport.producer import ConfirmingProducer, rounds
from patentstream_models.limits import MAX_EVENT_BYTES
from tests.kafka_tools import consume, new_producer


@pytest.fixture
def settings():
    with builtin_cluster(["out"]) as address:
        yield Settings.model_construct(kafka_bootstrap_servers=address)


def leased(settings, lease=None):
    """By default its lease never runs out."""
    lease = lease or Lease(lambda: 0)
    lease.renew(lease.clock())
    return ConfirmingProducer(settings, Status(60), lease)


def publish(producer, *values):
    return asyncio.run(producer.publish([Message("out", b"k", value, []) for value in values]))


def test_a_key_goes_to_the_partition_that_kafkas_own_client_picks(settings):
    messages = [Message("out", b"US%d" % number, b"", []) for number in range(50)]
    partitions = len(new_producer(settings).list_topics("out").topics["out"].partitions)

    assert not asyncio.run(leased(settings).publish(messages))

    for each in consume(settings, "out", 50):
        assert each.partition() == (murmur2(each.key()) & 0x7FFFFFFF) % partitions


def test_nothing_overtakes_a_refused_message_and_the_producer_goes_on(settings):
    producer = leased(settings)

    refusals = publish(producer, b"first", bytes(4 * MAX_EVENT_BYTES), b"held back")

    assert refusals.keys() == {1, 2}
    assert isinstance(refusals[1], TooLargeError)
    assert not publish(producer, b"later")
    assert [each.value() for each in consume(settings, "out", 2)] == [b"first", b"later"]


def test_a_producer_with_a_fatal_error_is_replaced(settings):
    producer = leased(settings)
    fatal = KafkaException(KafkaError(KafkaError._FATAL, fatal=True))
    producer._kafka = Mock(produce=Mock(side_effect=fatal), flush=Mock(side_effect=[fatal, 0]))

    assert isinstance(publish(producer, b"refused")[0], UnavailableError)
    assert not publish(producer, b"confirmed")


def test_a_cancelled_call_does_not_hold_up_the_next():
    nowhere = Settings.model_construct(kafka_bootstrap_servers=f"127.0.0.1:{free_port()}")
    producer = leased(nowhere)

    async def cancel_and_go_on():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(producer.publish([Message("out", b"k", b"v", [])]), 0.2)
        return await asyncio.wait_for(producer.publish([]), 60)

    assert asyncio.run(cancel_and_go_on()) == {}


def test_publishing_waits_until_the_lease_would_outlast_the_message(settings):
    clock = Mock(return_value=0)
    producer = leased(settings, lease := Lease(clock))
    clock.return_value = SESSION_SECONDS - QUEUED_SECONDS

    async def wait_and_renew():
        publishing = asyncio.create_task(producer.publish([Message("out", b"k", b"v", [])]))
        assert not (await asyncio.wait([publishing], timeout=0.3))[0]
        consume(settings, "out", 0)
        lease.renew(clock())
        return await publishing

    assert asyncio.run(wait_and_renew()) == {}
    consume(settings, "out", 1)


def test_a_freeze_between_the_check_of_the_lease_and_the_queue_sends_nothing(settings):
    clock = Mock(return_value=0)
    producer = leased(settings, Lease(clock))
    assert not publish(producer, b"in time")
    kafka = producer._kafka

    def produce(*arguments):
        clock.return_value = SESSION_SECONDS
        kafka.produce(*arguments)

    producer._kafka = Mock(wraps=kafka, produce=produce)

    assert isinstance(publish(producer, b"late")[0], UnavailableError)
    assert [each.value() for each in consume(settings, "out", 1)] == [b"in time"]


QUEUE_AND_FREEZE = """
import os, signal, sys
from confluent_kafka import Producer
from patentstream.settings import Settings
from patentstream.worker.transport.config import producer_config

settings = Settings.model_construct(kafka_bootstrap_servers=sys.argv[1])
producers = {kind: Producer(producer_config(settings, kind == "patient")) for kind in sys.argv[2:]}
for producer in producers.values():
    producer.produce("out", "in time", "k")
    producer.flush()
for kind, producer in producers.items():
    producer.produce("out", kind, "k")
os.kill(os.getpid(), signal.SIGSTOP)
for producer in producers.values():
    producer.flush()
"""


def test_librdkafka_drops_what_it_had_queued_before_a_freeze(settings):
    address = settings.kafka_bootstrap_servers
    command = [sys.executable, "-c", QUEUE_AND_FREEZE, address, "usual", "patient"]
    with subprocess.Popen(command) as child:
        os.waitpid(child.pid, os.WUNTRACED)
        time.sleep(QUEUED_SECONDS + 1)
        child.send_signal(signal.SIGCONT)

    sent = [each.value() for each in consume(settings, "out", 3)]
    assert sent == [b"in time", b"in time", b"patient"]


def test_a_broker_that_is_slower_than_the_time_out_gets_the_messages_in_the_end(monkeypatch):
    monkeypatch.setattr("patentstream.worker.transport.producer.QUEUED_SECONDS", 0.2)
    slow = {"test.mock.num.brokers": 1, "test.mock.broker.rtt": 300, "log_level": 0}

    def connect(config):
        limit = config["message.timeout.ms"] // (5 * QUEUED_SECONDS)
        return Producer(config | slow | {"message.timeout.ms": limit, "linger.ms": 0})

    monkeypatch.setattr("patentstream.worker.transport.producer.Producer", connect)
    producer = leased(Settings.model_construct(kafka_bootstrap_servers=""))

    assert [bool(publish(producer, b"v")) for _ in range(5)] == [True] * 3 + [False] * 2


@given(st.lists(st.sampled_from([0, 300_000, 600_000, 1_200_000]), max_size=12))
def test_rounds_keep_the_order_and_fit_in_a_request_unless_they_are_one_message(sizes):
    found = list(rounds([Message("out", None, bytes(size)) for size in sizes]))

    assert [index for indices in found for index in indices] == list(range(len(sizes)))
    for indices in found:
        assert len(indices) == 1 or sum(sizes[index] for index in indices) <= MAX_REQUEST_BYTES
