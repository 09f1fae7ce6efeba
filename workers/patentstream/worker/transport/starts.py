"""Decides where newly assigned partitions are read from, and reports any gap before that place."""

import logging
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from patentstream.kafka.gaps import Gap, report_gap
from patentstream.kafka.offset_range import OffsetRange
from patentstream.settings import Settings
from patentstream.worker.batch import Offsets
from patentstream.worker.transport.commits import Stamp
from patentstream.worker.transport.config import KAFKA_DEADLINE_SECONDS
from patentstream.worker.transport.inspector import Inspector, Topic
from patentstream.worker.transport.positions import report_expired

log = logging.getLogger(__name__)


class _Stored(NamedTuple):
    offset: int
    topic_id: str


class Starts:
    def __init__(self, settings: Settings, inspector: Inspector) -> None:
        self._settings = settings
        self._inspector = inspector
        self.topic_id = ""
        """Of the topic that the last offsets were found for. Empty if unknown."""

    def find(self, kafka: Any, partitions: list[int]) -> Offsets:
        """Raises KafkaException, having reported nothing, if Kafka does not tell enough."""
        name = self._settings.input_topic
        if not (topic := self._inspector.describe([name]).get(name)):
            raise KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))
        stored = self._ask_for_stored(kafka, topic)
        # A worker that starts at the same time commits before it publishes, so look again after.
        lost = not stored and self._has_results() and not self._ask_for_stored(kafka, topic)
        ours = {each: stored[each] for each in partitions if each in stored}
        usable = {p: at.offset for p, at in ours.items() if not _differ(at.topic_id, topic.id)}
        try:
            ranges = self._inspector.ranges(name, partitions)
        except KafkaException:
            if len(usable) < len(partitions):
                raise
            # One partition without a leader must not stop the rest. Reading finds their gaps too.
            ranges = {each: OffsetRange(at, at) for each, at in usable.items()}
        usable = {p: at for p, at in usable.items() if not ranges[p].was_recreated_since(at)}

        if len(usable) < len(ours) or _differ(self.topic_id, topic.id):
            report_gap(Gap.RECREATED, name)
        elif lost:
            report_gap(Gap.OFFSETS_LOST, name, group=self._settings.consumer_group)
        elif unread := [each for each in partitions if each not in ours]:
            log.info("reading partitions from their start", extra={"partitions": unread})
        for partition, offset in usable.items():
            if offset < (oldest := ranges[partition].start):
                report_expired(name, partition, offset, oldest, oldest - offset)
        self.topic_id = topic.id
        return {each: max(ranges[each].start, usable.get(each, 0)) for each in partitions}

    def _ask_for_stored(self, kafka: Any, topic: Topic) -> dict[int, _Stored]:
        """Of all partitions, since only a group that has none at all has lost its offsets."""
        asked = [TopicPartition(self._settings.input_topic, each) for each in topic.partitions]
        stored = {}
        for each in kafka.committed(asked, KAFKA_DEADLINE_SECONDS):
            if each.error:
                raise KafkaException(each.error)
            if each.offset >= 0:
                stored[each.partition] = _Stored(each.offset, Stamp.parse(each.metadata).topic_id)
        return stored

    def _has_results(self) -> bool:
        """Kafka keeps no trace of expired offsets, but results show that a worker ran before."""
        outputs = self._settings.enriched_topic, self._settings.dead_letter_topic
        return any(
            held.end > 0
            for name, topic in self._inspector.describe(outputs).items()
            for held in self._inspector.ranges(name, topic.partitions).values()
        )


def _differ(topic_id: str, other_id: str) -> bool:
    return bool(topic_id and other_id) and topic_id != other_id
