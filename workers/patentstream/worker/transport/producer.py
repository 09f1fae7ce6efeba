"""An idempotent producer that reports what became of each message, and sends only under a lease.

librdkafka sends from threads of its own, which may be the first to wake after a freeze. So a
message is handed to it only if the message will time out before the lease does.
"""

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
from patentstream.worker.transport.config import MAX_REQUEST_BYTES, QUEUED_SECONDS, producer_config
from patentstream.worker.transport.lease import Lease

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 0.1
_REPORT_SECONDS = 10.0
_MARGIN_SECONDS = 1.0  # librdkafka looks for messages that have timed out once a second
_TIME_OUTS_BEFORE_PATIENCE = 3
_HEADER_BYTES = 400  # for our headers, a typical trace context and the framing of a record
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_TIMED_OUT = (KafkaError._MSG_TIMED_OUT, KafkaError._TIMED_OUT, KafkaError.REQUEST_TIMED_OUT)


class ConfirmingProducer:
    def __init__(self, settings: Settings, status: Status, lease: Lease) -> None:
        self._settings = settings
        self._status = status
        self._lease = lease
        self._time_outs = 0
        self._is_patient = False
        # With one thread, a cancelled call has ended before the next one starts.
        self._thread = ThreadPoolExecutor(1, "producer")
        self._kafka = self._connect()

    async def publish(self, messages: Sequence[Message]) -> dict[int, PublishError]:
        cancelled = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, self._publish, messages, self._lease.term, cancelled
            )
        except asyncio.CancelledError:
            cancelled.set()
            raise

    def _connect(self) -> Any:
        return Producer(producer_config(self._settings, self._is_patient))

    def _publish(
        self, messages: Sequence[Message], term: int, cancelled: threading.Event
    ) -> dict[int, PublishError]:
        refusals: dict[int, PublishError] = {}
        codes: set[int] = set()

        def refuse(index: int, error: KafkaError, _: object = None) -> None:
            codes.add(error.code())
            kind = TooLargeError if error.code() in _TOO_LARGE else UnavailableError
            refusals[index] = kind(f"{messages[index].topic}: {error.name()}")

        for indices in rounds(messages):
            if indices and not self._wait_for_lease(term, cancelled):
                cause: PublishError = UnavailableError("the worker may have lost its partitions")
                return dict.fromkeys(range(indices.start, len(messages)), cause)
            produce, unsent, began = self._kafka.produce, indices.stop, time.monotonic()
            for index in indices:
                topic, key, value, headers = messages[index]
                try:
                    # Positional, which is faster. -1 is the key's partition, and 0 is now.
                    produce(topic, value, key, -1, partial(refuse, index), None, 0, headers)
                except KafkaException as error:
                    refuse(index, error.args[0])
                    unsent = index + 1
                    break
            self._flush(term, cancelled, is_idle=not indices)
            if indices:
                self._adapt(not codes.isdisjoint(_TIMED_OUT), time.monotonic() - began)
            if refusals:
                # Later messages must not overtake the refused ones.
                cause = next(iter(refusals.values()))
                return refusals | dict.fromkeys(range(unsent, len(messages)), cause)
        return refusals

    def _wait_for_lease(self, term: int, cancelled: threading.Event) -> bool:
        deadline, needed = time.monotonic() + _REPORT_SECONDS, QUEUED_SECONDS + _MARGIN_SECONDS
        while not cancelled.is_set() and time.monotonic() < deadline:
            if self._lease.wait_until_it_lasts(needed, term, _FLUSH_SECONDS):
                return not cancelled.is_set()
        return False

    def _adapt(self, timed_out: bool, seconds: float) -> None:
        """A broker that is always slower than the time-out would get the same messages for ever.

        So after a few time-outs in a row a patient producer takes over, until the broker is quick.
        Not at once, because only the same producer can keep its late requests from landing.
        """
        if timed_out:
            self._time_outs += 1
        elif seconds < QUEUED_SECONDS / 2 or not self._is_patient:
            self._time_outs = 0
        needs_patience = self._time_outs >= _TIME_OUTS_BEFORE_PATIENCE
        if needs_patience != self._is_patient or (needs_patience and timed_out):
            self._is_patient = needs_patience
            self._kafka = self._connect()

    def _flush(self, term: int, cancelled: threading.Event, is_idle: bool) -> None:
        """Returns once each message is confirmed or refused, however long that takes."""
        must_replace, next_report = False, time.monotonic() + _REPORT_SECONDS
        while True:
            # This comes before the first flush too, in case of a freeze amid the calls to produce.
            if not is_idle and (cancelled.is_set() or not self._lease.lasts(_MARGIN_SECONDS, term)):
                # Sent later, these could land behind newer events from the partitions' next owner.
                must_replace = True
                self._kafka.purge()
            elif must_replace:
                self._kafka.purge(in_flight=False)
            try:
                if not self._kafka.flush(_FLUSH_SECONDS):
                    break
            except KafkaException as error:
                if not error.args[0].fatal():
                    raise
                log.warning("replacing the producer", extra={"cause": error.args[0].name()})
                must_replace = True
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
        own_size = len(value or b"") + len(key or b"") + _HEADER_BYTES
        if size and size + own_size > MAX_REQUEST_BYTES:
            yield range(start, index)
            start, size = index, 0
        size += own_size
    yield range(start, len(messages))
