"""Follows how far the partitions have been read, and reports where librdkafka has jumped.

When its next offset is not in a partition, it goes on from the oldest record, and only logs that.
"""

from collections.abc import Sequence
from typing import Any

from confluent_kafka import KafkaException, TopicPartition

from patentstream.kafka.gaps import Gap, report_gap
from patentstream.kafka.records import Record
from patentstream.worker import metrics
from patentstream.worker.batch import Offsets
from patentstream.worker.transport.inspector import Inspector


def report_expired(topic: str, partition: int, offset: int, oldest: int, count: int) -> None:
    metrics.EXPIRED.inc(count)
    report_gap(Gap.EXPIRED, topic, partition=partition, offset=offset, resuming_at=oldest)


class Positions:
    """Lasts for one assignment."""

    def __init__(self, topic: str, starts: Offsets, inspector: Inspector) -> None:
        self._inspector = inspector
        self._topic = topic
        self._next = dict(starts)
        self.partitions = [TopicPartition(topic, each) for each in starts]

    def advance(self, kafka: Any, records: Sequence[Record]) -> Offsets:
        """Takes all records since the last call, and returns the positions that have moved."""
        moved: Offsets = {}
        for record in records:
            if record.offset < self._next[record.partition]:
                report_gap(Gap.RECREATED, self._topic, partition=record.partition)
                self._next[record.partition] = record.offset
        for place in kafka.position(self.partitions):
            partition, start = place.partition, self._next[place.partition]
            oldest, _ = kafka.get_watermark_offsets(place, cached=True)
            end = max(start, place.offset)
            if oldest > end and not records:
                # The position moves only with the next record, which may never come.
                oldest = self._ask_for_oldest(partition)
                end = max(end, oldest)
            if oldest > start and end > start:
                in_time = sum(r.partition == partition and r.offset < oldest for r in records)
                if (expired := min(oldest, end) - start - in_time) > 0:
                    report_expired(self._topic, partition, start, oldest, expired)
            if end > start:
                moved[partition] = end
        self._next |= moved
        return moved

    def _ask_for_oldest(self, partition: int) -> int:
        """librdkafka's own figure can be that of a topic which has been recreated since."""
        try:
            return self._inspector.ranges(self._topic, [partition])[partition].start
        except KafkaException:
            return 0
