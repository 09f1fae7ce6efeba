"""The three topics as `alerts` uses them. It joins no group: its offsets are part of its state."""

import logging
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NoReturn

from kafka import TopicPartition
from kafka.errors import KafkaError

from patentstream.alerts import metrics
from patentstream.alerts.firing import position_key
from patentstream.alerts.state import Table
from patentstream.errors import SetupError, UnavailableError
from patentstream.health.status import Status
from patentstream.kafka import connection
from patentstream.kafka.reading import partitions_of, poll, until_present_end
from patentstream.kafka.records import Message, Record
from patentstream.kafka.sending import Sender
from patentstream.settings import Settings

log = logging.getLogger(__name__)

_OWNER_KEY = b"owner"
_ASK_MS = 5_000


class KafkaTopics:
    """Alerts and state use partition 0 alone, however many their topics were given."""

    def __init__(self, settings: Settings, status: Status, stack: ExitStack) -> None:
        self._settings, self._status = settings, status
        self._producer = stack.enter_context(connection.producer(settings))
        self._events = stack.enter_context(connection.consumer(settings))
        self._alerts = stack.enter_context(connection.consumer(settings))
        self._alerts_log = TopicPartition(settings.alerts_topic, 0)
        self._state_log = TopicPartition(settings.alerts_state_topic, 0)
        self._alerts.assign([self._alerts_log])
        self._events.assign([self._state_log])
        self._partitions: list[TopicPartition] = []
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
        """Writes a claim, at which any other instance stops, and reads the state up to it."""
        self.write([Message(self._state_log.topic, _OWNER_KEY, self._owner)])
        claimed = False
        for record in until_present_end(self._events):
            self._status.step()
            if claimed:
                self._require_no_rival([record])
            claimed |= record.value == self._owner
            yield record

    def follow(self, positions: Table, from_now: bool = False) -> None:
        """Reads on from the positions. Call it again to take up partitions that were added."""
        topic = self._settings.enriched_topic
        partitions = partitions_of(self._events, topic)
        if len(partitions) <= len(self._partitions):
            return
        starts = self._events.beginning_offsets(partitions, _ASK_MS)
        ends = self._events.end_offsets(partitions, _ASK_MS)
        offsets = {self._state_log: self._events.position(self._state_log)}
        for each in partitions:
            key = position_key(topic, each.partition)
            saved = int(positions.get(key) or (ends if from_now else starts)[each])
            _report_expired(topic, starts[each] - saved)
            # Past the end, the topic was deleted and made again.
            offsets[each] = saved if starts[each] <= saved <= ends[each] else starts[each]
            positions.put(key, b"%d" % offsets[each])
        self._events.assign(list(offsets))
        for each, offset in offsets.items():
            self._events.seek(each, offset)
        self._partitions = partitions
        self._status.partitions = [each.partition for each in partitions]

    def poll(self) -> list[Record]:
        records = poll(self._events)
        self._require_no_rival(r for r in records if r.topic == self._state_log.topic)
        return [record for record in records if record.topic != self._state_log.topic]

    def lag(self) -> int:
        ends = self._events.end_offsets(self._partitions, _ASK_MS)
        places = {each: self._events.position(each, _ASK_MS) or 0 for each in ends}
        return sum(max(0, ends[each] - places[each]) for each in ends)

    def alerts_end(self) -> int:
        return int(self._alerts.end_offsets([self._alerts_log], _ASK_MS)[self._alerts_log])

    def read_alerts(self, start: int) -> tuple[list[Record], int]:
        if self._alerts.position(self._alerts_log, _ASK_MS) != start:
            self._alerts.seek(self._alerts_log, start)
        records = poll(self._alerts)
        if not records:  # retention may have left nothing to read up to the end
            oldest = self._alerts.beginning_offsets([self._alerts_log], _ASK_MS)[self._alerts_log]
            _report_expired(self._alerts_log.topic, oldest - start)
            return [], max(start, oldest)
        _report_expired(self._alerts_log.topic, records[0].offset - start)
        return records, records[-1].offset + 1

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
