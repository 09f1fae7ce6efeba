"""Reads the input topic in batches, and commits those that are acknowledged.

confluent-kafka lets one thread at a time use a consumer, so all of this runs in one thread,
the callbacks included. Other threads may only call `request_batch` and `stop`, and read `finished`.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from patentstream.health.status import Status
from patentstream.settings import Settings
from patentstream.worker import metrics
from patentstream.worker.batch import Batch, Offsets
from patentstream.worker.transport.config import MAX_BATCH_BYTES, consumer_config
from patentstream.worker.transport.fetched import FetchedRecord

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
_PAUSE_AFTER_SECONDS = 5.0  # resuming takes up to a second, which a slow batch should not pay
_COMMIT_SECONDS = 1.0
_KAFKA_DEADLINE_SECONDS = 3.0
# librdkafka recovers from these by itself. An underscore marks a client-side code. It is public.
_TRANSIENT_ERRORS = {
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}
# If it meets one of these while it asks for committed offsets, it never starts those partitions.
_COORDINATOR_ERRORS = {
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
    KafkaError.REQUEST_TIMED_OUT,
}


class Receiver(Protocol):
    def hand_over(self, batch: Batch) -> None: ...
    def abandon(self, batches: list[Batch]) -> None: ...


class BatchConsumer:
    def __init__(
        self,
        settings: Settings,
        status: Status,
        receiver: Receiver,
        connect: Callable[[dict[str, Any]], Any] = Consumer,
    ) -> None:
        self._settings = settings
        self._status = status
        self._receiver = receiver
        self._requested, self._stopping = threading.Event(), threading.Event()
        self._partitions: list[TopicPartition] = []
        self._paused: list[TopicPartition] = []
        self._gathered: list[FetchedRecord] = []
        self._under_way: deque[Batch] = deque()
        # An offset passes through these three in turn.
        self._handed_over: Offsets = {}
        self.finished: Offsets = {}
        self._committed: Offsets = {}
        self._next_commit = self._last_request = time.monotonic()
        self._kafka = connect(consumer_config(settings) | {"on_commit": self._on_commit})
        self._subscribe()

    def request_batch(self) -> None:
        self._requested.set()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        """Runs until `stop` is called. After an error it commits nothing more."""
        while not self._stopping.is_set():
            self.step()
        self._give_up_partitions(self._settings.drain_seconds)
        self._kafka.close()  # waits for the commit, and leaves the group

    def step(self, patience: float = _PAUSE_AFTER_SECONDS) -> None:
        """Gathers a batch if one was requested. After `patience` seconds, it polls regardless."""
        if self._requested.wait(min(patience, _POLL_SECONDS)):
            self._last_request = time.monotonic()
            self._resume()
            self._gather(_POLL_SECONDS)
            self._hand_over()
        elif time.monotonic() - self._last_request >= patience:
            # A consumer must poll to take part in a rebalance. Pausing keeps new records away.
            self._pause()
            self._gather(0)
        self._collect_acknowledged()
        if time.monotonic() >= self._next_commit:
            self._commit()

    def _subscribe(self) -> None:
        topics = [self._settings.input_topic]
        self._kafka.subscribe(topics, self._on_assign, self._on_revoke, self._on_lost)

    def _gather(self, timeout: float) -> None:
        """Waits for a first record, and adds only those that have been fetched already.

        `consume` would take many at once, but it has no limit in bytes, and a rebalance in the
        middle of it would leave no way to tell the old assignment's records from the new one's.
        """
        poll, records, most = self._kafka.poll, self._gathered, self._settings.batch_size
        size = sum(record.size for record in records)
        while len(records) < most and size < MAX_BATCH_BYTES:
            if (message := poll(timeout)) is None:
                return
            if error := message.error():
                self._recover_from(error)
                return
            records.append(record := FetchedRecord(message))
            size += record.size
            timeout = 0

    def _recover_from(self, error: KafkaError) -> None:
        log.warning("the input topic could not be read", extra={"cause": error.name()})
        if error.code() in _COORDINATOR_ERRORS:
            self._kafka.unsubscribe()
            self._subscribe()
        elif error.code() not in _TRANSIENT_ERRORS:
            raise KafkaException(error)  # librdkafka would skip records that it cannot decode

    def _hand_over(self) -> None:
        """Positions also move past transaction markers, so even an empty batch has offsets."""
        records, self._gathered = self._gathered, []
        moved = {
            each.partition: each.offset
            for each in self._kafka.position(self._partitions)
            if each.offset >= 0 and each.offset != self._handed_over.get(each.partition)
        }
        batch = Batch(records, moved)
        if records:
            self._requested.clear()
            self._receiver.hand_over(batch)
        else:
            batch.acknowledge()
        if records or moved or not self._under_way:
            self._under_way.append(batch)
        for partition in moved.keys() & self._handed_over.keys():
            self._report_expired(partition, self._handed_over[partition], moved[partition], records)
        self._handed_over |= moved

    def _report_expired(
        self, partition: int, start: int, end: int, records: list[FetchedRecord]
    ) -> None:
        """When retention removes unread records, librdkafka skips ahead and only logs it."""
        place = TopicPartition(self._settings.input_topic, partition)
        oldest, _ = self._kafka.get_watermark_offsets(place, cached=True)
        if oldest <= start:
            return
        fetched_in_time = sum(r.partition == partition and r.offset < oldest for r in records)
        if expired := max(0, min(oldest, end) - start - fetched_in_time):
            metrics.EXPIRED.inc(expired)
            where = {"partition": partition, "offset": start, "resuming_at": oldest}
            log.error("the input topic has dropped events that were never read", extra=where)

    def _collect_acknowledged(self) -> None:
        while self._under_way and self._under_way[0].acknowledged.is_set():
            self.finished = self.finished | self._under_way.popleft().next_offsets
            self._status.step()
            if self._status.kafka_answers:  # a dead broker looks like an empty topic
                metrics.LAST_PROGRESS.set_to_current_time()

    def _commit(self) -> None:
        """A commit that fails costs duplicates at worst, and the next one makes up for it."""
        self._next_commit = time.monotonic() + _COMMIT_SECONDS
        topic, news = self._settings.input_topic, self.finished.items() - self._committed.items()
        if news:
            offsets = [TopicPartition(topic, partition, offset) for partition, offset in news]
            self._kafka.commit(offsets=offsets, asynchronous=True)

    def _on_commit(self, error: KafkaError | None, offsets: list[TopicPartition]) -> None:
        if error := error or next((each.error for each in offsets if each.error), None):
            log.warning("offsets were not committed", extra={"cause": error.name()})
            metrics.RETRIES.labels("kafka").inc()
        else:
            self._committed |= {each.partition: each.offset for each in offsets}

    def _pause(self) -> None:
        if self._partitions and not self._paused:
            self._paused = self._partitions
            self._kafka.pause(self._paused)

    def _resume(self) -> None:
        if self._paused:
            self._kafka.resume(self._paused)
            self._paused = []

    def _on_assign(self, _: Any, partitions: list[TopicPartition]) -> None:
        self._partitions = partitions
        self._committed = self._ask_for_committed()
        self._handed_over, self.finished = dict(self._committed), dict(self._committed)
        self._status.partitions = sorted(each.partition for each in partitions)

    def _ask_for_committed(self) -> Offsets:
        """Only for the lag and for noticing expired records. librdkafka fetches its own copy."""
        if not self._partitions:
            return {}
        try:
            found = self._kafka.committed(self._partitions, _KAFKA_DEADLINE_SECONDS)
        except KafkaException as error:
            log.warning("committed offsets are unknown", extra={"cause": error.args[0].name()})
            return {}
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def _on_revoke(self, *_: Any) -> None:
        self._resume()  # a pause would outlast the assignment
        self._give_up_partitions(self._settings.drain_seconds)

    def _on_lost(self, *_: Any) -> None:
        """The session has expired, so another worker may be publishing these keys already."""
        self._resume()
        self._give_up_partitions(drain_seconds=0)

    def _give_up_partitions(self, drain_seconds: float) -> None:
        self._status.partitions, self._partitions = [], []
        # 1. Drop what the agent has not seen. `_gather` may be holding this list.
        self._gathered.clear()
        # 2. Give the batches under way time to finish.
        deadline = time.monotonic() + drain_seconds
        for batch in self._under_way:
            batch.acknowledged.wait(max(0, deadline - time.monotonic()))
        self._collect_acknowledged()
        # 3. Abandon the others, to be read again.
        if self._under_way:
            events = sum(len(batch.records) for batch in self._under_way)
            log.warning("leaving a batch to be read again", extra={"events": events})
            self._receiver.abandon(list(self._under_way))
            self._under_way.clear()
        # 4. Commit. librdkafka waits for the reply before it rejoins or leaves the group.
        self._commit()
        self._handed_over, self.finished, self._committed = {}, {}, {}
