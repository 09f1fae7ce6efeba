"""How `alerts` reads the enriched topic, and reads and writes its alerts and state topics."""

import logging
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NoReturn

from kafka import TopicPartition
from kafka.errors import KafkaError

from patentstream.alerts import metrics
from patentstream.alerts.state import StateTable, position_key
from patentstream.errors import SetupError, UnavailableError
from patentstream.health.status import Status
from patentstream.kafka import connection
from patentstream.kafka.follower import TopicFollower
from patentstream.kafka.offset_range import OffsetRange
from patentstream.kafka.reading import REQUEST_TIMEOUT_MS, offset_ranges, poll, until_present_end
from patentstream.kafka.records import Message, Record
from patentstream.kafka.sending import Sender
from patentstream.settings import Settings

log = logging.getLogger(__name__)

_OWNER_KEY = b"owner"


class _StoredPositions:
    """The follower's `PositionStore`. The topic's id is not stored, so a restart forgets it."""

    def __init__(self, table: StateTable, topic: str) -> None:
        self._table, self._topic = table, topic
        self._instances: dict[int, str] = {}

    def position(self, instance: str, partition: int) -> int | None:
        stored = self._table.get(position_key(self._topic, partition))
        is_same_topic = self._instances.setdefault(partition, instance) == instance
        return int(stored) if stored and is_same_topic else None

    def reset_position(self, instance: str, partition: int, old: int | None, new: int) -> None:
        if old is not None:
            _report_expired(self._topic, new - old)
        self._table.put(position_key(self._topic, partition), b"%d" % new)
        self._instances[partition] = instance


class KafkaClients:
    """The alerts and state topics use only partition 0, however many partitions they have."""

    def __init__(self, settings: Settings, status: Status, stack: ExitStack) -> None:
        self._enriched_topic, self._status = settings.enriched_topic, status
        self._admin = stack.enter_context(connection.admin(settings))
        self._producer = stack.enter_context(connection.producer(settings))
        self._events = stack.enter_context(connection.consumer(settings))
        self._alerts = stack.enter_context(connection.consumer(settings))
        self._alerts_log = TopicPartition(settings.alerts_topic, 0)
        self._state_log = TopicPartition(settings.alerts_state_topic, 0)
        self._alerts.assign([self._alerts_log])
        self._events.assign([self._state_log])  # it stays assigned, to notice a second instance
        self._owner = uuid.uuid4().hex.encode()

    def write(self, messages: Sequence[Message]) -> None:
        while True:
            try:
                sender = Sender(self._producer, _too_large)
                for message in messages:
                    sender.send(f"a message to {message.topic}", message, partition=0)
                return sender.flush()
            except (KafkaError, UnavailableError) as error:
                self.wait_after(error)

    def wait_after(self, error: Exception) -> None:
        cause = type(error.__cause__ or error).__name__
        log.warning("trying again", extra={"dependency": "kafka", "cause": cause})
        self._status.step()
        time.sleep(1)

    def take_over_state(self) -> Iterator[Record]:
        """Writes an owner record, which stops any other instance, and reads the state up to it."""
        self.write([Message(self._state_log.topic, _OWNER_KEY, self._owner)])
        claimed = False
        for record in until_present_end(self._events):
            self._status.step()
            if claimed:
                self._require_no_rival([record])
            claimed |= record.value == self._owner
            yield record

    def follower(self, positions: StateTable) -> TopicFollower:
        store = _StoredPositions(positions, self._enriched_topic)
        return TopicFollower(self._enriched_topic, self._admin, self._events, store)

    def poll(self) -> list[Record]:
        records = poll(self._events)
        self._require_no_rival(r for r in records if r.topic == self._state_log.topic)
        return [record for record in records if record.topic != self._state_log.topic]

    def alerts_range(self) -> OffsetRange:
        return offset_ranges(self._alerts, [self._alerts_log], REQUEST_TIMEOUT_MS)[self._alerts_log]

    def read_alerts(self, start: int) -> tuple[list[Record], int]:
        if self._alerts.position(self._alerts_log, REQUEST_TIMEOUT_MS) != start:
            self._alerts.seek(self._alerts_log, start)
        records = poll(self._alerts)
        # Retention may have removed the records at `start`, or even all of them.
        first = records[0].offset if records else max(start, self.alerts_range().start)
        _report_expired(self._alerts_log.topic, first - start)
        return records, records[-1].offset + 1 if records else first

    def _require_no_rival(self, records: Iterable[Record]) -> None:
        if any(record.key == _OWNER_KEY and record.value != self._owner for record in records):
            raise SetupError(
                f"Another `patentstream alerts` has taken over {self._alerts_log.topic}. "
                "Run one at a time, or give each its own --alerts-topic."
            )


def _too_large(_place: str, reason: str) -> NoReturn:
    raise SetupError(f"{reason}. Raise its max.message.bytes to 1 MB, and start again.")


def _report_expired(topic: str, count: int) -> None:
    if count > 0:
        log.error("retention removed unread records", extra={"topic": topic, "offsets": count})
        metrics.EXPIRED.labels(topic).inc(count)
