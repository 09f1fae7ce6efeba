"""An idempotent producer that reports what became of each message."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.health.status import Status
from patentstream.kafka.records import Message
from patentstream.settings import Settings
from patentstream.worker import metrics
from patentstream.worker.delivery import PublishError
from patentstream.worker.transport.config import MAX_REQUEST_BYTES, producer_config

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 0.1
_REPORT_SECONDS = 10.0
_HEADER_BYTES = 400  # for our headers, a typical trace context and the framing of a record
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class ConfirmingProducer:
    def __init__(self, settings: Settings, status: Status) -> None:
        self._settings = settings
        self._status = status
        # With one thread, a cancelled call has ended before the next one starts.
        self._thread = ThreadPoolExecutor(1, "producer")
        self._kafka = self._connect()

    async def publish(self, messages: Sequence[Message]) -> dict[int, PublishError]:
        cancelled = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, self._publish, messages, cancelled
            )
        except asyncio.CancelledError:
            cancelled.set()
            raise

    def _connect(self) -> Any:
        return Producer(producer_config(self._settings))

    def _publish(
        self, messages: Sequence[Message], cancelled: threading.Event
    ) -> dict[int, PublishError]:
        refusals: dict[int, PublishError] = {}

        def refuse(index: int, error: KafkaError, _: object = None) -> None:
            kind = TooLargeError if error.code() in _TOO_LARGE else UnavailableError
            refusals[index] = kind(f"{messages[index].topic}: {error.name()}")

        for indices in rounds(messages):
            if cancelled.is_set():
                break
            produce, unsent = self._kafka.produce, indices.stop
            for index in indices:
                topic, key, value, headers = messages[index]
                try:
                    # Positional, which is faster. -1 is the key's partition, and 0 is now.
                    produce(topic, value, key, -1, partial(refuse, index), None, 0, headers)
                except KafkaException as error:
                    refuse(index, error.args[0])
                    unsent = index + 1
                    break
            self._flush(cancelled)
            if refusals:
                # Later messages must not overtake the refused ones.
                cause = next(iter(refusals.values()))
                return refusals | dict.fromkeys(range(unsent, len(messages)), cause)
        return refusals

    def _flush(self, cancelled: threading.Event) -> None:
        """Returns once each message is confirmed or refused, however long that takes."""
        must_replace, next_report = False, time.monotonic() + _REPORT_SECONDS
        while True:
            try:
                if not self._kafka.flush(_FLUSH_SECONDS):
                    break
            except KafkaException as error:
                if not error.args[0].fatal():
                    raise
                log.warning("replacing the producer", extra={"cause": error.args[0].name()})
                must_replace = True
            if cancelled.is_set():
                # Sent later, these could land behind newer events from the partitions' next owner.
                must_replace = True
                self._kafka.purge()
            elif must_replace:
                self._kafka.purge(in_flight=False)
            if time.monotonic() > next_report:
                next_report += _REPORT_SECONDS
                log.warning("trying again", extra={"dependency": "kafka", "cause": "no reply"})
                metrics.RETRIES.labels("kafka").inc()
                self._status.step()
        if must_replace:
            self._kafka = self._connect()


def rounds(messages: Sequence[Message]) -> Iterator[range]:
    """Splits the messages into runs that fit in one request, even if all go to one partition.

    The idempotent producer has one such request in flight for each partition. While more messages
    wait behind it, librdkafka's thread spins, which can double the worker's CPU time.
    """
    start = size = 0
    for index, (_, key, value, _) in enumerate(messages):
        own_size = len(value) + len(key or b"") + _HEADER_BYTES
        if size and size + own_size > MAX_REQUEST_BYTES:
            yield range(start, index)
            start, size = index, 0
        size += own_size
    yield range(start, len(messages))
