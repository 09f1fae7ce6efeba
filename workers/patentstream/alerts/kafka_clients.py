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
from patentstream.alerts.positions import Positions
from patentstream.errors import SetupError, UnavailableError
from patentstream.health.status import Status
from patentstream.kafka import connection
from patentstream.kafka.follower import TopicFollower
from patentstream.kafka.gaps import Gap, report_gap
from patentstream.kafka.offset_range import OffsetRange
from patentstream.kafka.reading import REQUEST_TIMEOUT_MS, offset_ranges, poll, until_present_end
from patentstream.kafka.records import Message, Record
from patentstream.kafka.sending import Sender
from patentstream.kafka.topics import MissingTopicError
from patentstream.settings import Settings

log = logging.getLogger(__name__)

_OWNER_KEY = b"owner"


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

    def claim_state(self) -> None:
        """Writes an owner record, which stops any other instance."""
        self.write([Message(self._state_log.topic, _OWNER_KEY, self._owner)])

    def take_over_state(self) -> Iterator[Record]:
        """Claims the state, and reads it up to the claim."""
        self.claim_state()
        claimed = False
        for record in until_present_end(self._events):
            self._status.step()
            if claimed:
                self._require_no_rival([record])
            claimed |= record.value == self._owner
            yield record

    def follower(self, positions: Positions) -> TopicFollower:
        def count_expired(gap: Gap, offsets: int | None) -> None:
            if gap is Gap.EXPIRED and offsets:
                metrics.EXPIRED.labels(topic).inc(offsets)

        topic = self._enriched_topic
        return TopicFollower(
            topic, self._admin, self._events, positions, positions.instance, count_expired
        )

    def poll(self, follower: TopicFollower) -> list[Record]:
        records = follower.poll()
        self._require_no_rival(r for r in records if r.topic == self._state_log.topic)
        return [record for record in records if record.topic != self._state_log.topic]

    def instance_of(self, topic: str) -> str:
        """The topic's name and id. A recreated topic has a new id."""
        [found] = self._admin.describe_topics([topic])
        if found["error_code"] or not found["partitions"]:
            raise MissingTopicError(topic)
        return f"{topic}:{found.get('topic_id')}"

    def all_alerts(self) -> Iterator[Record]:
        self._alerts.seek_to_beginning(self._alerts_log)
        for record in until_present_end(self._alerts):
            self._status.step()
            yield record

    def alerts_range(self) -> OffsetRange:
        return offset_ranges(self._alerts, [self._alerts_log], REQUEST_TIMEOUT_MS)[self._alerts_log]

    def read_alerts(self, start: int) -> tuple[list[Record], int]:
        if self._alerts.position(self._alerts_log, REQUEST_TIMEOUT_MS) != start:
            self._alerts.seek(self._alerts_log, start)
        records = poll(self._alerts)
        # Retention may have removed the records at `start`, or even all of them.
        first = records[0].offset if records else max(start, self.alerts_range().start)
        if first > start:
            report_gap(Gap.EXPIRED, self._alerts_log.topic, offsets=first - start)
            metrics.EXPIRED.labels(self._alerts_log.topic).inc(first - start)
        return records, records[-1].offset + 1 if records else first

    def _require_no_rival(self, records: Iterable[Record]) -> None:
        if any(record.key == _OWNER_KEY and record.value != self._owner for record in records):
            raise SetupError(
                f"Another `patentstream alerts` has taken over {self._alerts_log.topic}. "
                "Run one at a time, or give each its own --alerts-topic."
            )


def _too_large(_place: str, reason: str) -> NoReturn:
    raise SetupError(f"{reason}. Raise its max.message.bytes to 1 MB, and start again.")
