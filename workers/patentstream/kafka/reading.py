"""Reads a topic for a command, outside the workers' group."""

from collections.abc import Iterator
from typing import Any

from kafka import TopicPartition

from patentstream.kafka.records import Record

POLL_MS = 200


def partitions_of(consumer: Any, topic: str) -> list[TopicPartition]:
    return [
        TopicPartition(topic, number) for number in sorted(consumer.partitions_for_topic(topic))
    ]


def poll(consumer: Any) -> list[Record]:
    return [record for found in consumer.poll(timeout_ms=POLL_MS).values() for record in found]


def follow(consumer: Any) -> Iterator[Record]:
    while True:
        yield from poll(consumer)


def until_present_end(consumer: Any) -> Iterator[Record]:
    """What the assigned partitions hold now. Later records are left, so this always ends."""
    ends = consumer.end_offsets(list(consumer.assignment()))
    while any(consumer.position(partition) < end for partition, end in ends.items()):
        for record in poll(consumer):
            if record.offset < ends[TopicPartition(record.topic, record.partition)]:
                yield record
