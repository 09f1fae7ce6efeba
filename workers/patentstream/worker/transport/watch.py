"""Looks at the worker's topics from outside: whether they are there, and the lag."""

from confluent_kafka import KafkaException

from patentstream.health.status import Status
from patentstream.settings import Settings
from patentstream.worker import metrics
from patentstream.worker.batch import Offsets
from patentstream.worker.transport.inspector import Inspector


class TopicWatch:
    """It runs beside the consumer, so that no event waits for its calls."""

    def __init__(self, settings: Settings, status: Status, inspector: Inspector) -> None:
        self._settings = settings
        self._status = status
        self._inspector = inspector
        self._shown: set[int] = set()

    def look(self, finished: Offsets) -> str:
        """Returns the input topic's id, which is empty if unknown. Blocks for some seconds."""
        partitions, topic_id = self._status.partitions, ""
        for partition in self._shown.difference(partitions):
            metrics.LAG.remove(str(partition))
        self._shown.intersection_update(partitions)
        try:
            found = self._inspector.describe(self._settings.topics)
            self._status.missing_topics = [t for t in self._settings.topics if t not in found]
            if topic := found.get(self._settings.input_topic):
                topic_id = topic.id
                self._show_lag([each for each in partitions if each in topic.partitions], finished)
        except KafkaException:
            self._status.kafka_answers = False
        else:
            self._status.kafka_answers = True
        return topic_id

    def _show_lag(self, partitions: list[int], finished: Offsets) -> None:
        ranges = self._inspector.ranges(self._settings.input_topic, partitions)
        for partition, held in ranges.items():
            metrics.LAG.labels(str(partition)).set(held.lag(finished.get(partition, 0)))
            self._shown.add(partition)
