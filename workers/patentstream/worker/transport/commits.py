"""Commits offsets, and renews the lease with each commit that Kafka accepts."""

import logging
from typing import Any, NamedTuple, Self

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from patentstream.worker import metrics
from patentstream.worker.batch import Offsets
from patentstream.worker.transport.lease import Lease

log = logging.getLogger(__name__)

_STAMP_PREFIX = "patentstream"


class Stamp(NamedTuple):
    """The metadata of a committed offset. Kafka stores it, and the reply to a commit repeats it."""

    topic_id: str
    """Of the topic that the offset lies in. Empty if unknown."""
    sent_at: float
    """By the clock of the worker's lease."""

    def __str__(self) -> str:
        return f"{_STAMP_PREFIX} {self.topic_id} {self.sent_at!r}"

    @classmethod
    def parse(cls, metadata: str | None) -> Self:
        """An offset that `rewind` or another tool has set has no stamp, and gets a blank one."""
        try:
            prefix, topic_id, sent_at = (metadata or "").split(" ")
            if prefix == _STAMP_PREFIX:
                return cls(topic_id, float(sent_at))
        except ValueError:
            pass
        return cls("", float("-inf"))


class Committer:
    """A commit that fails costs duplicates at worst, and the next one makes up for it."""

    def __init__(self, topic: str, lease: Lease) -> None:
        self._topic = topic
        self._lease = lease
        self._committed: Offsets = {}
        self._last_failure = ""

    def forget(self) -> None:
        self._committed = {}

    def commit(self, kafka: Any, finished: Offsets, topic_id: str, wait: bool = False) -> None:
        """Unless it waits, the reply reaches `on_reply` when the consumer next polls."""
        # When nothing is new, repeating one offset is enough to renew the lease.
        news = finished.items() - self._committed.items() or list(finished.items())[:1]
        if not news:
            return
        stamp = str(Stamp(topic_id, self._lease.clock()))
        offsets = [TopicPartition(self._topic, *each, stamp) for each in news]
        try:
            reply = kafka.commit(offsets=offsets, asynchronous=not wait)
        except KafkaException as error:
            self.on_reply(error.args[0], offsets)
        else:
            if wait:
                self.on_reply(None, reply)

    def on_reply(self, error: KafkaError | None, offsets: list[TopicPartition]) -> None:
        if error := error or next((each.error for each in offsets if each.error), None):
            if error.name() != self._last_failure:
                log.warning("offsets were not committed", extra={"cause": error.name()})
            self._last_failure = error.name()
            metrics.RETRIES.labels("kafka").inc()
            return
        self._last_failure = ""
        self._committed |= {each.partition: each.offset for each in offsets}
        self._lease.renew(Stamp.parse(offsets[0].metadata).sent_at)
