"""The worker's producer, on librdkafka's built-in cluster."""

import asyncio
from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException
from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner import murmur2

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.health.status import Status
from patentstream.kafka.records import Message
from patentstream.local.builtin_cluster import builtin_cluster
from patentstream.local.processes import free_port
from patentstream.settings import Settings
from patentstream.worker.transport.config import MAX_REQUEST_BYTES
from patentstream.worker.transport.producer import ConfirmingProducer, rounds
from patentstream_models.limits import MAX_EVENT_BYTES
from tests.kafka_tools import consume, new_producer


@pytest.fixture
def settings():
    with builtin_cluster(["out"]) as address:
        yield Settings.model_construct(kafka_bootstrap_servers=address)


def publish(producer, *values):
    return asyncio.run(producer.publish([Message("out", b"k", value, []) for value in values]))


def test_a_key_goes_to_the_partition_that_kafkas_own_client_picks(settings):
    messages = [Message("out", b"US%d" % number, b"", []) for number in range(50)]
    partitions = len(new_producer(settings).list_topics("out").topics["out"].partitions)

    assert not asyncio.run(ConfirmingProducer(settings, Status(60)).publish(messages))

    for each in consume(settings, "out", 50):
        assert each.partition() == (murmur2(each.key()) & 0x7FFFFFFF) % partitions


def test_nothing_overtakes_a_refused_message_and_the_producer_goes_on(settings):
    producer = ConfirmingProducer(settings, Status(60))

    refusals = publish(producer, b"first", bytes(4 * MAX_EVENT_BYTES), b"held back")

    assert refusals.keys() == {1, 2}
    assert isinstance(refusals[1], TooLargeError)
    assert not publish(producer, b"later")
    assert [each.value() for each in consume(settings, "out", 2)] == [b"first", b"later"]


def test_a_producer_with_a_fatal_error_is_replaced(settings):
    producer = ConfirmingProducer(settings, Status(60))
    fatal = KafkaException(KafkaError(KafkaError._FATAL, fatal=True))
    producer._kafka = Mock(produce=Mock(side_effect=fatal), flush=Mock(side_effect=[fatal, 0]))

    assert isinstance(publish(producer, b"refused")[0], UnavailableError)
    assert not publish(producer, b"confirmed")


def test_a_cancelled_call_does_not_hold_up_the_next():
    nowhere = Settings.model_construct(kafka_bootstrap_servers=f"127.0.0.1:{free_port()}")
    producer = ConfirmingProducer(nowhere, Status(60))

    async def cancel_and_go_on():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(producer.publish([Message("out", b"k", b"v", [])]), 0.2)
        return await asyncio.wait_for(producer.publish([]), 60)

    assert asyncio.run(cancel_and_go_on()) == {}


@given(st.lists(st.sampled_from([0, 300_000, 600_000, 1_200_000]), max_size=12))
def test_rounds_keep_the_order_and_fit_in_a_request_unless_they_are_one_message(sizes):
    found = list(rounds([Message("out", None, bytes(size)) for size in sizes]))

    assert [index for indices in found for index in indices] == list(range(len(sizes)))
    for indices in found:
        assert len(indices) == 1 or sum(sizes[index] for index in indices) <= MAX_REQUEST_BYTES
