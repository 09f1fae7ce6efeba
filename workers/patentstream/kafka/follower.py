"""Reads every partition of a topic from stored positions, without a consumer group.

The dashboard and `alerts` store their positions together with what they made of the records, so
that the two cannot disagree after a crash. This file decides where reading resumes.
"""

from typing import Any, Protocol

from kafka import TopicPartition

from patentstream.kafka.reading import REQUEST_TIMEOUT_MS, offset_ranges
from patentstream.kafka.topics import MissingTopicError


class PositionStore(Protocol):
    """Keeps the next offset of each partition. Its owner advances it after handling records."""

    def position(self, instance: str, partition: int) -> int | None:
        """None for a partition that was never read. See `TopicFollower.instance`."""

    def reset_position(self, instance: str, partition: int, old: int | None, new: int) -> None:
        """Reading resumes at `new`, because `old` is unknown, has expired or is past the end."""


class TopicFollower:
    """Call `refresh` before polling the consumer, and then about once a second."""

    def __init__(self, topic: str, admin: Any, consumer: Any, store: PositionStore) -> None:
        self._topic, self._admin, self._consumer, self._store = topic, admin, consumer, store
        self.instance = ""
        """The topic's name and id. A recreated topic has a new id, and its offsets restart at 0."""
        self.partitions: list[TopicPartition] = []

    def refresh(self, skip_existing: bool = False) -> int:
        """Takes up new partitions and a recreated topic, and returns the consumer lag.

        With `skip_existing`, a partition that was never read starts at its end.
        """
        instance, partitions = self._describe()
        # Positions are read before the ends, since another process may be advancing them.
        stored = {each: self._store.position(instance, each.partition) for each in partitions}
        ranges = offset_ranges(self._consumer, partitions, REQUEST_TIMEOUT_MS)
        recreated = any(ranges[each].was_recreated_since(stored[each] or 0) for each in partitions)
        if recreated or (instance, partitions) != (self.instance, self.partitions):
            others = [each for each in self._consumer.assignment() if each.topic != self._topic]
            self._consumer.assign(others + partitions)
            for each, position in stored.items():
                start, end = ranges[each]
                if position is None or not start <= position <= end:
                    old, position = position, end if skip_existing and position is None else start
                    self._store.reset_position(instance, each.partition, old, position)
                self._consumer.seek(each, position)
            self.instance, self.partitions = instance, partitions
        return sum(
            ranges[each].lag(self._consumer.position(each, REQUEST_TIMEOUT_MS) or 0)
            for each in partitions
        )

    def _describe(self) -> tuple[str, list[TopicPartition]]:
        [found] = self._admin.describe_topics([self._topic])
        if found["error_code"] or not found["partitions"]:
            raise MissingTopicError(self._topic)
        partitions = [TopicPartition(self._topic, n) for n in range(len(found["partitions"]))]
        return f"{self._topic}:{found.get('topic_id')}", partitions
