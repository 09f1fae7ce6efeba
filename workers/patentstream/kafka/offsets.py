"""Shows and moves the workers' place in the input topic."""

from datetime import datetime
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition

from patentstream.errors import SetupError
from patentstream.kafka import connection
from patentstream.kafka.reading import partitions_of
from patentstream.settings import Settings


def topic_sizes(settings: Settings, topics: list[str]) -> dict[str, list[int]]:
    """The offsets in each partition. Transaction markers and compacted records count too."""
    sizes = {}
    with connection.consumer(settings) as consumer:
        for topic in topics:
            partitions = partitions_of(consumer, topic)
            starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
            sizes[topic] = [ends[each] - starts[each] for each in partitions]
    return sizes


def committed_lag(settings: Settings) -> int:
    with connection.consumer(settings, settings.consumer_group) as consumer:
        partitions = partitions_of(consumer, settings.input_topic)
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        places = {each: max(starts[each], consumer.committed(each) or 0) for each in partitions}
    return sum(max(0, ends[each] - places[each]) for each in partitions)


def rewind(
    settings: Settings, to: datetime | int, only_partitions: tuple[int, ...]
) -> dict[int, tuple[int, int]]:
    """Moves the group back, never forward, since that would skip filings. Gives old and new."""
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
        moves = {}
        for each in partitions:
            old = max(starts[each], consumer.committed(each) or 0)
            moves[each] = old, min(old, max(starts[each], targets.get(each, old)))
        consumer.commit({each: OffsetAndMetadata(new, "", -1) for each, (_, new) in moves.items()})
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
