"""Reads the enriched topic into the history, in a thread, and measures the consumer lag."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from patentstream.dashboard.database import connected
from patentstream.dashboard.history import History
from patentstream.dashboard.location import describe_cluster, history_of, likely_history
from patentstream.errors import SetupError
from patentstream.kafka import connection
from patentstream.kafka.follower import TopicFollower, describe_topic
from patentstream.kafka.gaps import Gap, start_counting_gaps
from patentstream.kafka.offsets import committed_lag
from patentstream.kafka.records import Record
from patentstream.settings import Settings

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0
_BACKLOG_SECONDS = 5.0
_SILENCE_SECONDS = 10.0
# Each batch costs a transaction, and a pause after a small batch makes the next one larger.
_SMALL_BATCH, _GATHER_SECONDS = 100, 0.2


@dataclass
class IngestState:
    """Written by the ingest threads, and read by the pages."""

    read: int = 0
    foreign: int = 0
    """How many of the records read were neither enriched events nor tombstones."""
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


class _OtherClusterError(Exception):
    """The brokers' addresses now lead to another cluster, which has a history of its own."""


class Ingest(threading.Thread):
    def __init__(self, settings: Settings) -> None:
        # A daemon, since a call to a dead broker is slow to end, and a cut transaction is harmless.
        super().__init__(name="ingest", daemon=True)
        self.state = IngestState()
        self._settings = settings
        self.history = likely_history(settings)
        """The file that the pages read. It may change once Kafka says which cluster it is."""
        self._stopping = threading.Event()
        start_counting_gaps(settings.enriched_topic)

    def stop(self) -> None:
        self._stopping.set()
        self.join(2)

    def run(self) -> None:
        """Reconnects after an outage, since the history is useful even without Kafka."""
        threading.Thread(target=self._measure_backlog, name="backlog", daemon=True).start()
        while not self._stopping.is_set():
            try:
                with (
                    connection.admin(self._settings) as admin,
                    connection.consumer(self._settings) as consumer,
                ):
                    self._follow_cluster(admin, consumer)
            except _OtherClusterError:
                log.warning("another cluster answers at the brokers' addresses")
            except (SetupError, sqlite3.OperationalError) as error:
                is_kafka = isinstance(error, SetupError)
                fault = str(error) if is_kafka else f"The history cannot be written: {error}."
                if fault != self.state.fault:
                    log.warning("reading the topic is interrupted", extra={"reason": fault})
                self.state.fault, self.state.unread = fault, None
                self._stopping.wait(_CHECK_SECONDS)
            except Exception:
                log.exception("reading the topic has stopped after an unexpected error")
                return

    def _follow_cluster(self, admin: Any, consumer: Any) -> None:
        settings = self._settings
        cluster = describe_cluster(settings, admin)
        instance, _ = describe_topic(admin, settings.enriched_topic)
        if (path := history_of(cluster, instance, settings)) != self.history:
            log.info("opening this cluster's history", extra={"history": str(path)})
            self.history = path

        def require_same_cluster() -> None:
            if describe_cluster(settings, admin).id != cluster.id:
                raise _OtherClusterError

        with connected(path) as database:
            history = History(database, settings.dashboard_history_filings)
            self._follow(admin, consumer, history, require_same_cluster)

    def _follow(
        self, admin: Any, consumer: Any, history: History, require_same_cluster: Callable[[], None]
    ) -> None:
        def on_gap(gap: Gap, offsets: int | None) -> None:
            require_same_cluster()
            history.record_gap(gap, offsets)

        topic, recorded = self._settings.enriched_topic, None
        follower = TopicFollower(
            topic, admin, consumer, history, history.last_instance(topic), on_gap
        )
        while not self._stopping.is_set():
            require_same_cluster()
            self.state.unread = follower.refresh()
            if follower.instance != recorded:
                history.record_instance(topic, recorded := follower.instance)
            self.state.fault, self.state.heard_at = None, time.monotonic()
            next_check = time.monotonic() + _CHECK_SECONDS
            while time.monotonic() < next_check and not self._stopping.is_set():
                if records := follower.poll():
                    if time.monotonic() > next_check:  # the process may have been paused
                        require_same_cluster()
                    self._store(follower.instance, records, history)

    def _store(self, instance: str, records: list[Record], history: History) -> None:
        if foreign := history.add(instance, records):
            place = {"partition": foreign[0].partition, "offset": foreign[0].offset}
            log.warning("not an enriched event", extra=place | {"count": len(foreign)})
        self.state.read += len(records)
        self.state.foreign += len(foreign)
        if len(records) < _SMALL_BATCH and (self.state.unread or 0) < _SMALL_BATCH:
            self._stopping.wait(_GATHER_SECONDS)

    def _measure_backlog(self) -> None:
        while not self._stopping.wait(_CHECK_SECONDS):
            if self.state.heard_at and not self.state.trouble:
                try:
                    self.state.backlog = committed_lag(self._settings)
                except SetupError:  # a dashboard's user need not have rights to the workers' group
                    self.state.backlog = None
                self._stopping.wait(_BACKLOG_SECONDS - _CHECK_SECONDS)
