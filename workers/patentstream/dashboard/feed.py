"""Follows the enriched topic into the history.

It joins no consumer group and commits nothing: every dashboard sees every event, and its place in
the topic is stored with the filings.
"""

import logging
import sqlite3
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kafka import TopicPartition

from patentstream.dashboard.database import connected
from patentstream.dashboard.history import History, lane_of
from patentstream.errors import SetupError
from patentstream.kafka import connection
from patentstream.kafka.offsets import committed_lag
from patentstream.kafka.reading import poll
from patentstream.settings import Settings

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0
_BACKLOG_SECONDS = 5.0
_SILENCE_SECONDS = 10.0
_ASK_MS = 5_000
# A pause after a small batch makes the next one larger, and each costs a commit.
_SMALL_BATCH, _GATHER_SECONDS = 100, 0.2


@dataclass
class FeedState:
    """Written by the feed's threads, and read by the pages."""

    read: int = 0
    foreign: int = 0
    unread: int | None = None
    """Offsets in the enriched topic that the dashboard has yet to read."""
    backlog: int | None = None
    """Offsets in the input topic that the workers have yet to commit."""
    fault: str | None = None
    heard_at: float | None = None

    @property
    def trouble(self) -> str | None:
        is_silent = self.heard_at and time.monotonic() - self.heard_at > _SILENCE_SECONDS
        return self.fault or ("Kafka does not answer." if is_silent else None)


class Feed:
    def __init__(self, settings: Settings, path: Path) -> None:
        self.state = FeedState()
        self._settings = settings
        self._path = path
        self._stopping = threading.Event()
        # Daemons, since a call to a dead broker is slow to end and a transaction may be cut off.
        self._follower = threading.Thread(target=self._follow, name="feed", daemon=True)

    def start(self) -> None:
        self._follower.start()
        threading.Thread(target=self._measure_backlog, name="backlog", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._follower.join(2)

    @property
    def is_alive(self) -> bool:
        return self._follower.is_alive()

    def _follow(self) -> None:
        """Outages are waited out, since the history is of use without Kafka."""
        while not self._stopping.is_set():
            try:
                with (
                    connected(self._path) as database,
                    connection.admin(self._settings) as admin,
                    connection.consumer(self._settings) as consumer,
                ):
                    history = History(database, self._settings.dashboard_history_filings)
                    self._read_until_changed(admin, consumer, history)
            except (SetupError, sqlite3.OperationalError) as error:
                is_kafka = isinstance(error, SetupError)
                fault = str(error) if is_kafka else f"The history cannot be written: {error}."
                if fault != self.state.fault:
                    log.warning("the feed is interrupted", extra={"reason": fault})
                self.state.fault, self.state.unread = fault, None
                self._stopping.wait(_CHECK_SECONDS)
            except Exception:
                log.exception("the feed has stopped after an unexpected error")
                return

    def _read_until_changed(self, admin: Any, consumer: Any, history: History) -> None:
        """Returns once the topic is recreated, cut short or given more partitions."""
        described = source, partitions = self._describe(admin)
        consumer.assign(partitions)
        stored = history.positions()
        for each in partitions:
            # Where retention has taken that offset, the consumer goes on with the oldest it finds.
            consumer.seek(each, stored.get(lane_of(source, each.partition), 0))
        while self._describe(admin) == described:
            stored = history.positions()
            ends = consumer.end_offsets(partitions, _ASK_MS)
            for each, end in ends.items():
                if stored.get(lane := lane_of(source, each.partition), 0) > end:
                    history.forget_position(lane)
                    return
            unread = (end - (consumer.position(each, _ASK_MS) or 0) for each, end in ends.items())
            self.state.unread = sum(max(0, each) for each in unread)
            self.state.fault, self.state.heard_at = None, time.monotonic()
            next_check = time.monotonic() + _CHECK_SECONDS
            while time.monotonic() < next_check:
                if self._stopping.is_set():
                    return
                self._read_batch(source, consumer, history)

    def _read_batch(self, source: str, consumer: Any, history: History) -> None:
        if not (records := poll(consumer)):
            return
        if foreign := history.add(source, records):
            place = {"partition": foreign[0].partition, "offset": foreign[0].offset}
            log.warning(
                "passed over what is no enriched event", extra=place | {"count": len(foreign)}
            )
        self.state.read += len(records)
        self.state.foreign += len(foreign)
        if len(records) < _SMALL_BATCH and (self.state.unread or 0) < _SMALL_BATCH:
            self._stopping.wait(_GATHER_SECONDS)

    def _describe(self, admin: Any) -> tuple[str, list[TopicPartition]]:
        name = self._settings.enriched_topic
        [topic] = admin.describe_topics([name])
        if topic["error_code"] or not topic["partitions"]:
            raise SetupError(
                f"Kafka has no topic {name}, or this user may not see it. "
                "`patentstream topics --create` makes the topics."
            )
        partitions = [TopicPartition(name, number) for number in range(len(topic["partitions"]))]
        return f"{name}:{topic.get('topic_id')}", partitions

    def _measure_backlog(self) -> None:
        while not self._stopping.wait(_CHECK_SECONDS):
            if self.state.heard_at and not self.state.trouble:
                try:
                    self.state.backlog = committed_lag(self._settings)
                except SetupError:  # a dashboard's user need not have rights to the workers' group
                    self.state.backlog = None
                self._stopping.wait(_BACKLOG_SECONDS - _CHECK_SECONDS)
