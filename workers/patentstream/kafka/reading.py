"""Reads records and offsets with a kafka-python consumer, outside any consumer group."""

from collections.abc import Iterator
from typing import Any

from kafka import TopicPartition
from kafka.errors import LeaderNotAvailableError

from patentstream.kafka.offset_range import OffsetRange
from patentstream.kafka.records import Record

REQUEST_TIMEOUT_MS = 5_000
_POLL_MS = 200


def partitions_of(consumer: Any, topic: str) -> list[TopicPartition]:
    return [
        TopicPartition(topic, number) for number in sorted(consumer.partitions_for_topic(topic))
    ]


def offset_ranges(
    consumer: Any, partitions: list[TopicPartition], timeout_ms: int | None = None
) -> dict[TopicPartition, OffsetRange]:
    try:
        starts = consumer.beginning_offsets(partitions, timeout_ms)
        ends = consumer.end_offsets(partitions, timeout_ms)
    except KeyError as error:  # kafka-python knows no leader yet for a new or offline partition
        raise LeaderNotAvailableError(str(error)) from error
    return {each: OffsetRange(starts[each], ends[each]) for each in partitions}


def poll(consumer: Any) -> list[Record]:
    return [record for found in consumer.poll(timeout_ms=_POLL_MS).values() for record in found]


def poll_forever(consumer: Any) -> Iterator[Record]:
    while True:
        yield from poll(consumer)


def until_present_end(consumer: Any) -> Iterator[Record]:
    """What the assigned partitions hold now. Later records are left, so this always ends."""
    ends = consumer.end_offsets(list(consumer.assignment()))
    while any(consumer.position(partition) < end for partition, end in ends.items()):
        for record in poll(consumer):
            if record.offset < ends[TopicPartition(record.topic, record.partition)]:
                yield record
