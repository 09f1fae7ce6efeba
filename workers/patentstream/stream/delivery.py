"""Gets every input but a tombstone into the enriched topic or the dead-letter topic."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import Protocol

from patentstream import metrics
from patentstream.errors import TooLargeError, UnavailableError
from patentstream.inference import Models
from patentstream.pipeline import enrich_events
from patentstream.settings import Settings
from patentstream.stream.outputs import Output
from patentstream.stream.records import Message, Record

log = logging.getLogger(__name__)

Refusal = TooLargeError | UnavailableError

FIRST_BACKOFF_SECONDS = 0.2
LONGEST_BACKOFF_SECONDS = 5.0


class Publisher(Protocol):
    async def publish(self, messages: Sequence[Message]) -> list[Refusal | None]:
        """Returns once nothing is in flight, with None for each message the broker confirmed.

        A refused message may have been written all the same. Messages travel in groups, so
        TooLargeError blames a message only when it was published alone.
        """


class Delivery:
    def __init__(
        self,
        settings: Settings,
        models: Models,
        publisher: Publisher,
        on_retry: Callable[[], None],
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._settings = settings
        self._models = models
        self._publisher = publisher
        self._on_retry = on_retry
        self._sleep = sleep

    async def deliver(self, records: Sequence[Record]) -> None:
        """Returns only when the records may be acknowledged, however long that takes."""
        events = [record for record in records if record.value is not None]
        # 1. Enrich, waiting out any outage of the models.
        outputs = await self._enrich(events)
        # 2. Publish, until the broker has confirmed a result for each event.
        with metrics.STAGE_SECONDS.labels("publish").time():
            await self._publish(outputs)
        # 3. Count only now, so that the metrics agree with the topics.
        _report(outputs, tombstones=len(records) - len(events))

    async def _enrich(self, events: Sequence[Record]) -> list[Output]:
        def enrich() -> list[Output]:
            with metrics.STAGE_SECONDS.labels("enrich").time():
                results = enrich_events([each.value or b"" for each in events], self._models)
                return [Output(*pair, self._settings) for pair in zip(events, results, strict=True)]

        attempts = count()
        while True:
            try:
                return await asyncio.to_thread(enrich)  # the event loop must stay free
            except UnavailableError as error:
                await self._back_off("models", error, next(attempts))

    async def _publish(self, outputs: list[Output]) -> None:
        attempts = count()
        while outputs:
            refusals = await self._publisher.publish([output.message for output in outputs])
            too_large = any(isinstance(refusal, TooLargeError) for refusal in refusals)
            was_alone = len(outputs) == 1
            outputs = _to_send_again(outputs, refusals)
            if too_large and not was_alone:
                for output in outputs:
                    await self._publish([output])
                return
            if outputs and not (too_large and outputs[0].shrink()):
                await self._back_off("kafka", next(filter(None, refusals)), next(attempts))

    async def _back_off(self, dependency: str, error: Exception, attempt: int) -> None:
        ceiling = min(LONGEST_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2 ** min(attempt, 16))
        log.warning("trying again", extra={"dependency": dependency, "cause": str(error)})
        metrics.RETRIES.labels(dependency).inc()
        self._on_retry()
        await self._sleep(random.uniform(ceiling / 2, ceiling))


def _to_send_again(outputs: list[Output], refusals: list[Refusal | None]) -> list[Output]:
    """The refused, and all that followed one under its key: a key's newest event must come last."""
    again, refused_keys = [], set()
    for output, refusal in zip(outputs, refusals, strict=True):
        key = output.message.topic, output.message.key
        if refusal:
            refused_keys.add(key)
        if key in refused_keys:
            again.append(output)
    return again


def _report(outputs: list[Output], tombstones: int) -> None:
    now, rejected = time.time(), 0
    for output in outputs:
        record = output.record
        if record.timestamp > 0:
            metrics.END_TO_END_SECONDS.observe(max(0.0, now - record.timestamp / 1000))
        if output.rejection:
            rejected += 1
            place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            log.warning("dead letter", extra={**place, "reason": output.rejection.reason})
    metrics.BATCH_SIZE.observe(len(outputs) + tombstones)
    metrics.EVENTS.labels("enriched").inc(len(outputs) - rejected)
    metrics.EVENTS.labels("dead_letter").inc(rejected)
    metrics.EVENTS.labels("tombstone").inc(tombstones)
