"""Asks Kafka about topics. The right to read or write a topic includes the right to do so."""

from collections.abc import Iterable
from typing import NamedTuple

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from patentstream.kafka.offset_range import OffsetRange
from patentstream.settings import Settings
from patentstream.worker.transport.config import KAFKA_DEADLINE_SECONDS, inspector_config

_MISSING = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_AUTHORIZATION_FAILED)
_NO_ID = "AAAAAAAAAAAAAAAAAAAAAA"  # from brokers before Kafka 2.8


class Topic(NamedTuple):
    id: str
    """A recreated topic has another. Empty where the cluster does not tell."""
    partitions: range


class Inspector:
    """Any thread may call it. A call blocks for a few seconds, and then raises KafkaException."""

    def __init__(self, settings: Settings) -> None:
        self._kafka = AdminClient(inspector_config(settings))
        self._knows_controller = False

    def describe(self, names: Iterable[str]) -> dict[str, Topic]:
        """Leaves out the topics that are missing, or that this user may not see."""
        self._kafka.poll(0)  # passes on its log lines
        found = {}
        for name in names:
            try:
                found[name] = self._describe(name)
            except KafkaException as error:
                if error.args[0].code() not in _MISSING:
                    self._knows_controller = False
                    raise
        return found

    def ranges(self, topic: str, partitions: Iterable[int]) -> dict[int, OffsetRange]:
        if not (places := [TopicPartition(topic, each) for each in partitions]):
            return {}
        starts, ends = [
            self._kafka.list_offsets(
                dict.fromkeys(places, which),
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=KAFKA_DEADLINE_SECONDS,
            )
            for which in (OffsetSpec.earliest(), OffsetSpec.latest())  # type: ignore[no-untyped-call]
        ]
        return {
            each.partition: OffsetRange(starts[each].result().offset, ends[each].result().offset)
            for each in places
        }

    def _describe(self, name: str) -> Topic:
        """Only `describe_topics` gives the id, and it needs a controller, which mocks lack."""
        if not self._knows_controller:
            cluster = self._kafka.list_topics(name, KAFKA_DEADLINE_SECONDS)
            if error := cluster.topics[name].error:
                raise KafkaException(error)
            if cluster.controller_id not in cluster.brokers:
                return Topic("", range(len(cluster.topics[name].partitions)))
            self._knows_controller = True
        asked = TopicCollection([name])
        replies = self._kafka.describe_topics(asked, request_timeout=KAFKA_DEADLINE_SECONDS)
        found = replies[name].result()
        return Topic(str(found.topic_id).replace(_NO_ID, ""), range(len(found.partitions)))
