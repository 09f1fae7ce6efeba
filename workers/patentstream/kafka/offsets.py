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
) -> dict[int, tuple[int, int] | None]:
    """Returns each partition's old and new offset, if it has one. No offset moves forward."""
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
            # An offset that is absent or has expired stays so, and the workers report that gap.
            if not (stored := consumer.committed(each, metadata=True)):
                continue
            target = max(starts[each], targets.get(each, stored.offset))
            moves[each.partition] = stored.offset, (new := min(stored.offset, target))
            # The metadata tells the workers which topic the offset belongs to.
            commits[each] = OffsetAndMetadata(new, stored.metadata, -1)
        if commits:
            consumer.commit(commits)
    return {each.partition: moves.get(each.partition) for each in partitions}


def _targets(
    consumer: Any, partitions: list[TopicPartition], to: datetime | int
) -> dict[TopicPartition, int]:
    if isinstance(to, int):
        return dict.fromkeys(partitions, to)
    found = consumer.offsets_for_times(
        dict.fromkeys(partitions, max(0, int(to.timestamp() * 1000)))
    )
    return {partition: first.offset for partition, first in found.items() if first}
