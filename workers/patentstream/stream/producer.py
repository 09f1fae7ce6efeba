"""Faust's producer, made idempotent, and reporting what became of each message."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import aiokafka
from aiokafka import errors as kafka_errors
from faust.transport.drivers import aiokafka as driver

from patentstream import metrics
from patentstream.errors import TooLargeError, UnavailableError
from patentstream.stream.connection import client_options
from patentstream.stream.delivery import Refusal
from patentstream.stream.records import Message
from patentstream_models.limits import MAX_EVENT_BYTES

if TYPE_CHECKING:
    from patentstream.stream.faust_adapter import WorkerApp

log = logging.getLogger(__name__)

_PRODUCE_REPORT_SECONDS = 10.0
_TOO_LARGE = (kafka_errors.MessageSizeTooLargeError, kafka_errors.RecordListTooLargeError)


class ConfirmingProducer(driver.Producer):
    app: "WorkerApp"
    logger = logging.getLogger("faust")

    def _new_producer(self, transactional_id: str | None = None) -> aiokafka.AIOKafkaProducer:
        return aiokafka.AIOKafkaProducer(
            **client_options(self.app.settings),
            enable_idempotence=True,
            max_batch_size=2**19,
            max_request_size=3 * MAX_EVENT_BYTES,
            request_timeout_ms=30_000,
        )

    async def publish(self, messages: Sequence[Message]) -> list[Refusal | None]:
        sending = asyncio.ensure_future(self._send_all(messages))
        try:
            # The idempotent producer retries by itself for as long as an error is passing.
            while not (await asyncio.wait([sending], timeout=_PRODUCE_REPORT_SECONDS))[0]:
                log.warning("trying again", extra={"dependency": "kafka", "cause": "no reply"})
                metrics.RETRIES.labels("kafka").inc()
                self.app.status.step()
            return sending.result()
        finally:
            sending.cancel()

    async def _send_all(self, messages: Sequence[Message]) -> list[Refusal | None]:
        confirmations, unsent = [], []
        try:
            if self._producer is None:
                self._producer = self._new_producer()
                await self._producer.start()
            for topic, key, value, headers in messages:
                confirmations.append(
                    await self._producer.send(topic, value, key, headers=[*headers])
                )
        except kafka_errors.KafkaError as error:
            unsent = [error] * (len(messages) - len(confirmations))
        results = [*await asyncio.gather(*confirmations, return_exceptions=True), *unsent]
        refusals = [_refusal(*pair) for pair in zip(messages, results, strict=True)]
        if any(refusals) and self._producer:
            # A refusal leaves a gap in its sequence numbers, and the broker would refuse all else.
            spent, self._producer = self._producer, None
            with suppress(kafka_errors.KafkaError):
                await spent.stop()
        return refusals


def _refusal(message: Message, result: object) -> Refusal | None:
    if not isinstance(result, BaseException):
        return None
    kind = TooLargeError if isinstance(result, _TOO_LARGE) else UnavailableError
    return kind(f"{message.topic}: {type(result).__name__}")
