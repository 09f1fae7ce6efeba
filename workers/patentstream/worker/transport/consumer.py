"""Reads the input topic in batches, and commits those that are acknowledged.

confluent-kafka lets one thread at a time use a consumer, so all of this runs in one thread,
the callbacks included. Other threads may only call `request_batch`, `notice_topic_id` and `stop`,
and read `finished`.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from patentstream.health.status import Status
from patentstream.kafka.gaps import start_counting_gaps
from patentstream.settings import Settings
from patentstream.worker import metrics
from patentstream.worker.batch import Batch, Offsets
from patentstream.worker.transport.commits import Committer
from patentstream.worker.transport.config import MAX_BATCH_BYTES, SESSION_SECONDS, consumer_config
from patentstream.worker.transport.fetched import FetchedRecord, record_of
from patentstream.worker.transport.inspector import Inspector
from patentstream.worker.transport.lease import Lease
from patentstream.worker.transport.positions import Positions
from patentstream.worker.transport.starts import Starts

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
_PAUSE_AFTER_SECONDS = 5.0  # resuming takes up to a second, which a slow batch should not pay
_COMMIT_SECONDS = 1.0
_FRESH_LEASE_SECONDS = SESSION_SECONDS - 2.5 * _COMMIT_SECONDS
# librdkafka recovers from these by itself. An underscore marks a client-side code. It is public.
_TRANSIENT_ERRORS = {
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}
# After one of these, it may never start the partitions that it was given.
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
        lease: Lease,
        inspector: Inspector,
        connect: Callable[[dict[str, Any]], Any] = Consumer,
    ) -> None:
        self._settings = settings
        self._status = status
        self._receiver = receiver
        self._requested, self._stopping = threading.Event(), threading.Event()
        self._lease = lease
        self._starts = Starts(settings, inspector)
        self._committer = Committer(settings.input_topic, lease)
        self._positions_from = partial(Positions, settings.input_topic, inspector=inspector)
        self._positions = self._positions_from({})
        self._must_rejoin = False
        self._paused: list[TopicPartition] = []
        self._gathered: list[FetchedRecord] = []
        self._under_way: deque[Batch] = deque()
        self.finished: Offsets = {}
        self._next_commit = self._last_request = time.monotonic()
        start_counting_gaps(settings.input_topic)
        config = consumer_config(settings) | {"on_commit": self._committer.on_reply}
        self._new_client: Callable[[], Any] = lambda: connect(dict(config))
        self._open()

    def request_batch(self) -> None:
        self._requested.set()

    def notice_topic_id(self, topic_id: str) -> None:
        """Takes the input topic's present id, or an empty one if that is unknown."""
        self._noticed_topic_id = topic_id

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        """Runs until `stop` is called. After an error it commits nothing more."""
        while not self._stopping.is_set():
            self.step()
        self._close()

    def step(self, patience: float = _PAUSE_AFTER_SECONDS) -> None:
        """Gathers a batch if one was requested. After `patience` seconds, it polls regardless."""
        if self._topic_was_recreated():
            # librdkafka would go on at the old offsets, and can keep to the old topic's leaders.
            self._close()
            self._open()
        elif self._must_rejoin:
            self._rejoin()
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
        self._commit_if_due()

    def _open(self) -> None:
        self._noticed_topic_id = ""
        self._first_topic_id: str | None = None
        self._kafka = self._new_client()
        self._subscribe()

    def _close(self) -> None:
        self._resume()
        self._give_up_partitions(self._settings.drain_seconds)
        self._kafka.close()  # waits for the commit, and leaves the group

    def _topic_was_recreated(self) -> bool:
        if (noticed := self._noticed_topic_id) and self._first_topic_id is None:
            self._first_topic_id = noticed
        return noticed not in ("", self._first_topic_id)

    def _rejoin(self) -> None:
        """Every partition is then given up, and its next owner looks afresh where to start."""
        self._must_rejoin = False
        self._kafka.unsubscribe()
        self._subscribe()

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
            records.append(record := record_of(message))
            size += record.size
            timeout = 0

    def _recover_from(self, error: KafkaError) -> None:
        log.warning("the input topic could not be read", extra={"cause": error.name()})
        if error.code() in _COORDINATOR_ERRORS:
            self._rejoin()
        elif error.code() not in _TRANSIENT_ERRORS:
            raise KafkaException(error)  # librdkafka would skip records that it cannot decode

    def _hand_over(self) -> None:
        """Positions also move past transaction markers, so even an empty batch has offsets."""
        records, self._gathered = self._gathered, []
        moved = self._positions.advance(self._kafka, records)
        batch = Batch(records, moved)
        if records:
            self._requested.clear()
            self._receiver.hand_over(batch)
        else:
            batch.acknowledge()
        if records or moved or not self._under_way:
            self._under_way.append(batch)

    def _collect_acknowledged(self) -> None:
        while self._under_way and self._under_way[0].acknowledged.is_set():
            self.finished = self.finished | self._under_way.popleft().next_offsets
            self._status.step()
            if self._status.kafka_answers:  # a dead broker looks like an empty topic
                metrics.LAST_PROGRESS.set_to_current_time()

    def _commit_if_due(self) -> None:
        if time.monotonic() < self._next_commit:
            return
        self._next_commit = time.monotonic() + _COMMIT_SECONDS
        # Replies come only with a poll, and there is none while the agent is busy. So when a batch
        # needs the lease and it runs low, the commit waits for its reply.
        is_fresh = self._lease.lasts(_FRESH_LEASE_SECONDS, self._lease.term)
        self._commit(wait=bool(self._under_way) and not is_fresh)

    def _commit(self, wait: bool = False) -> None:
        self._committer.commit(self._kafka, self.finished, self._starts.topic_id, wait)

    def _pause(self) -> None:
        if self._positions.partitions and not self._paused:
            self._paused = self._positions.partitions
            self._kafka.pause(self._paused)

    def _resume(self) -> None:
        if self._paused:
            self._kafka.resume(self._paused)
            self._paused = []

    def _on_assign(self, _: Any, assigned: list[TopicPartition]) -> None:
        topic, partitions = self._settings.input_topic, sorted(each.partition for each in assigned)
        try:
            starts = self._starts.find(self._kafka, partitions) if partitions else {}
        except KafkaException as error:
            log.warning(
                "the offsets to start at are unknown", extra={"cause": error.args[0].name()}
            )
            starts, self._must_rejoin = {}, True
            self._stopping.wait(_COMMIT_SECONDS)  # each new attempt rebalances the whole group
        self._kafka.assign([TopicPartition(topic, *start) for start in starts.items()])
        self._positions, self.finished = self._positions_from(starts), starts
        if starts:
            self._noticed_topic_id = self._starts.topic_id
            if self._first_topic_id is None:
                self._first_topic_id = self._starts.topic_id
        self._committer.forget()
        self._next_commit = time.monotonic()  # the first batch needs a lease
        self._status.partitions = list(starts)

    def _on_revoke(self, *_: Any) -> None:
        self._resume()  # a pause would outlast the assignment
        self._give_up_partitions(self._settings.drain_seconds)

    def _on_lost(self, *_: Any) -> None:
        """The session has expired, so another worker may be publishing these keys already."""
        self._lease.end()
        self._resume()
        self._give_up_partitions(drain_seconds=0)

    def _give_up_partitions(self, drain_seconds: float) -> None:
        self._status.partitions, self._positions = [], self._positions_from({})
        # 1. Drop what the agent has not seen. `_gather` may be holding this list.
        self._gathered.clear()
        # 2. Give the batches under way time to finish.
        deadline = time.monotonic() + drain_seconds
        self._collect_acknowledged()
        while self._under_way and time.monotonic() < deadline:
            self._commit_if_due()
            self._under_way[0].acknowledged.wait(_POLL_SECONDS)
            self._collect_acknowledged()
        # 3. Abandon the others, to be read again.
        if self._under_way:
            events = sum(len(batch.records) for batch in self._under_way)
            log.warning("leaving a batch to be read again", extra={"events": events})
            self._receiver.abandon(list(self._under_way))
            self._under_way.clear()
        # 4. Commit. librdkafka waits for the reply before it rejoins or leaves the group.
        self._commit()
        self._lease.end()
        self.finished = {}
