"""Measures the lag, which also shows whether Kafka answers."""

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaException, TopicPartition

from patentstream.health.status import Status
from patentstream.kafka.offset_range import OffsetRange
from patentstream.settings import Settings
from patentstream.worker import metrics
from patentstream.worker.batch import Offsets
from patentstream.worker.transport.config import consumer_config

_KAFKA_DEADLINE_SECONDS = 3.0


class LagMeter:
    """It has a client of its own, which joins no group, so that no event waits for its calls."""

    def __init__(self, settings: Settings, status: Status) -> None:
        self._topic = settings.input_topic
        self._status = status
        self._kafka = Consumer(consumer_config(settings))
        self._shown: set[int] = set()

    def measure(self, finished: Offsets) -> None:
        """Blocks for a few seconds at most."""
        partitions = self._status.partitions
        for partition in self._shown.difference(partitions):
            metrics.LAG.remove(str(partition))
        self._shown.intersection_update(partitions)
        self._kafka.poll(0)  # passes on its log lines
        try:
            # A worker without partitions must notice a dead broker too.
            starts = self._ask(partitions or [0], OFFSET_BEGINNING)
            ends = self._ask(partitions, OFFSET_END) if partitions else {}
        except KafkaException:
            self._status.kafka_answers = False
            return
        self._status.kafka_answers = True
        for partition, end in ends.items():
            lag = OffsetRange(starts[partition], end).lag(finished.get(partition, 0))
            metrics.LAG.labels(str(partition)).set(lag)
            self._shown.add(partition)

    def _ask(self, partitions: list[int], which: int) -> Offsets:
        asked = [TopicPartition(self._topic, partition, which) for partition in partitions]
        found = self._kafka.offsets_for_times(asked, _KAFKA_DEADLINE_SECONDS)
        for each in found:
            if each.error:
                raise KafkaException(each.error)
        return {each.partition: each.offset for each in found}
