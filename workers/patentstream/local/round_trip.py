"""Sends filings through a running stack and collects what comes out."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from patentstream.errors import UnavailableError
from patentstream.kafka import connection
from patentstream.kafka.reading import partitions_of, poll
from patentstream.kafka.sending import Sender, filing_message
from patentstream.local.services import dashboard_status
from patentstream.local.stack import Stack
from patentstream.worker.dead_letter import DeadLetter
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.filing import Filing

# The built-in cluster drops a partition's oldest records past 5 MB, read or not.
_MAX_BYTES_UNDER_WAY = 2 * 2**20
_MAX_BYTES_UNSHOWN = 2 * 2**20
_MAX_FILINGS_UNDER_WAY = 256
_PATIENCE_SECONDS = 60.0


class RoundTrip:
    def __init__(self, stack: Stack) -> None:
        self._stack, self._settings = stack, stack.settings
        self._unshown_sizes: deque[int] = deque()
        """The sizes of the results that the dashboard is not yet known to have read."""
        self._shown = 0
        self._sizes_under_way: list[tuple[str, int]] = []
        self.seconds = 0.0
        """From the first filing sent to the last result read."""

    def results(self, filings: Iterable[Filing]) -> Iterator[EnrichedFiling | DeadLetter]:
        """Raises UnavailableError unless the ids that come out are exactly those that went in."""
        settings = self._settings
        with connection.producer(settings) as producer, connection.consumer(settings) as consumer:
            outputs = settings.enriched_topic, settings.dead_letter_topic
            consumer.assign([each for topic in outputs for each in partitions_of(consumer, topic)])
            poll(consumer)
            sender = Sender(producer, _refuse)
            began = time.monotonic()
            for filing in filings:
                message = filing_message(settings.input_topic, filing)
                sender.send(filing.id, message)
                self._sizes_under_way.append((filing.id, len(message.value or b"")))
                while self._is_full():
                    yield from self._receive(consumer)
                self._wait_for_dashboard(_MAX_BYTES_UNSHOWN)
            sender.flush()
            while self._sizes_under_way:
                yield from self._receive(consumer)
            self.seconds = time.monotonic() - began
            if surplus := poll(consumer):
                raise UnavailableError(f"{len(surplus)} more events came out than went in")
        self._wait_for_dashboard(0)

    def _wait_for_dashboard(self, bytes_left: int) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while sum(self._unshown_sizes) > bytes_left:
            self._stack.require_running()
            if time.monotonic() > deadline:
                raise UnavailableError("Some filings never reached the dashboard")
            time.sleep(0.02)
            read = dashboard_status(self._settings).get("read", 0)
            while self._unshown_sizes and self._shown < read:
                self._unshown_sizes.popleft()
                self._shown += 1

    def _is_full(self) -> bool:
        sizes = [size for _, size in self._sizes_under_way]
        return len(sizes) >= _MAX_FILINGS_UNDER_WAY or sum(sizes) >= _MAX_BYTES_UNDER_WAY

    def _receive(self, consumer: Any) -> Iterator[EnrichedFiling | DeadLetter]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (records := poll(consumer)):
            self._stack.require_running()
            if time.monotonic() > deadline:
                missing = ", ".join(name for name, _ in self._sizes_under_way[:5])
                raise UnavailableError(f"Some filings never came out, among them {missing}")
        for record in records:
            name = (record.key or b"").decode(errors="replace")
            sent = next((each for each in self._sizes_under_way if each[0] == name), None)
            if sent is None:
                raise UnavailableError(f"{name} came out more often than it went in")
            self._sizes_under_way.remove(sent)
            value, enriched = record.value or b"", record.topic == self._settings.enriched_topic
            if enriched:
                self._unshown_sizes.append(len(value))
            yield (EnrichedFiling if enriched else DeadLetter).model_validate_json(value)


def _refuse(name: str, reason: str) -> None:
    raise UnavailableError(f"{name}: {reason}")
