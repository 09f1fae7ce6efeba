"""Reports the sizes of topics and the workers' consumer lag, and rewinds their consumer group."""

from datetime import datetime
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition

from patentstream.errors import SetupError
from patentstream.kafka import connection
from patentstream.kafka.reading import offset_ranges, partitions_of
from patentstream.settings import Settings


def topic_sizes(settings: Settings, topics: list[str]) -> dict[str, list[int]]:
    """Counts each partition's offsets, which include transaction markers and compacted records."""
    with connection.consumer(settings) as consumer:
        ranges = {
            topic: offset_ranges(consumer, partitions_of(consumer, topic)) for topic in topics
        }
    return {topic: [end - start for start, end in ranges[topic].values()] for topic in topics}


def records_written(settings: Settings, topic: str) -> int:
    """Counts those that have expired too."""
    with connection.consumer(settings) as consumer:
        return sum(consumer.end_offsets(partitions_of(consumer, topic)).values())


def committed_lag(settings: Settings) -> int:
    with connection.consumer(settings, settings.consumer_group) as consumer:
        ranges = offset_ranges(consumer, partitions_of(consumer, settings.input_topic))
        return sum(ranges[each].lag(consumer.committed(each) or 0) for each in ranges)


def rewind(
    settings: Settings, to: datetime | int, only_partitions: tuple[int, ...]
) -> dict[int, tuple[int, int]]:
    """Returns each partition's old and new offset. None moves forward, which would skip filings."""
    group = settings.consumer_group
    with connection.admin(settings) as admin:
        if members := admin.describe_groups([group])[group]["members"]:
            raise SetupError(
                f"Stop the workers first: the group {group} has {len(members)} running."
            )
    with connection.consumer(settings, group) as consumer:
        partitions = partitions_of(consumer, settings.input_topic)
        if unknown := set(only_partitions) - {each.partition for each in partitions}:
            raise SetupError(f"{settings.input_topic} has no partition {min(unknown)}.")
        partitions = [
            p for p in partitions if not only_partitions or p.partition in only_partitions
        ]
        starts, targets = consumer.beginning_offsets(partitions), _targets(consumer, partitions, to)
        moves, commits = {}, {}
        for each in partitions:
            stored = consumer.committed(each, metadata=True) or OffsetAndMetadata(0, "", -1)
            old = max(starts[each], stored.offset)
            new = min(old, max(starts[each], targets.get(each, old)))
            # The metadata tells the workers which topic the offset belongs to.
            moves[each], commits[each] = (old, new), OffsetAndMetadata(new, stored.metadata, -1)
        consumer.commit(commits)
    return {each.partition: move for each, move in moves.items()}


def _targets(
    consumer: Any, partitions: list[TopicPartition], to: datetime | int
) -> dict[TopicPartition, int]:
    if isinstance(to, int):
        return dict.fromkeys(partitions, to)
    found = consumer.offsets_for_times(
        dict.fromkeys(partitions, max(0, int(to.timestamp() * 1000)))
    )
    return {partition: first.offset for partition, first in found.items() if first}
