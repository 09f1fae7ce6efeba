"""At-least-once delivery: each input ends as an enriched event, a tombstone or a dead letter."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from functools import partial
from itertools import count
from typing import Protocol

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.health.status import Status
from patentstream.inference import Models
from patentstream.kafka.records import Message, Record
from patentstream.settings import Settings
from patentstream.worker import metrics
from patentstream.worker.batch import Batch
from patentstream.worker.result_message import ResultMessage
from patentstream.worker.results import results_of

log = logging.getLogger(__name__)

PublishError = TooLargeError | UnavailableError

FIRST_BACKOFF_SECONDS = 0.2
LONGEST_BACKOFF_SECONDS = 5.0

_ENRICH_SECONDS = metrics.STAGE_SECONDS.labels("enrich")
_PUBLISH_SECONDS = metrics.STAGE_SECONDS.labels("publish")
_ENRICHED = metrics.EVENTS.labels("enriched")


class Publisher(Protocol):
    async def publish(self, messages: Sequence[Message]) -> dict[int, PublishError]:
        """Returns once nothing is in flight, with an error for each unconfirmed message's index.

        Such a message may have been written all the same. The broker refuses whole requests, so
        TooLargeError proves a message too large only if it was published alone.
        """


class Delivery:
    def __init__(
        self,
        settings: Settings,
        models: Models,
        publisher: Publisher,
        status: Status,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._settings = settings
        self._models = models
        self._publisher = publisher
        self._status = status
        self._sleep = sleep

    async def deliver(self, batches: AsyncIterable[Batch]) -> None:
        """At most two batches are under way: one is enriched while the one before is published."""
        publishing = None
        try:
            async with asyncio.TaskGroup() as tasks:
                async for batch in batches:
                    # 1. Enrich, waiting out any outage of the models.
                    outputs = await batch.unless_abandoned(partial(self._enrich, batch.records))
                    # 2. Wait for the batch before. Its retries must not land behind newer events.
                    if publishing:
                        await publishing
                    # 3. Finish this batch in the background, and take the next.
                    if outputs is not None:
                        finish = partial(self._finish, batch, outputs)
                        publishing = tasks.create_task(batch.unless_abandoned(finish))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None  # for the log, which names its type and place

    async def _finish(self, batch: Batch, outputs: list[ResultMessage]) -> None:
        # 4. Publish, until the broker has confirmed a result for each event.
        try:
            with _PUBLISH_SECONDS.time():
                await self._publish(outputs)
        finally:
            self._status.write_refusal = ""
        # 5. Count only now, so that the metrics agree with the topics.
        _report(outputs, inputs=len(batch.records))
        # 6. Let the offsets be committed.
        batch.acknowledge()

    async def _enrich(self, records: Sequence[Record]) -> list[ResultMessage]:
        def enrich() -> list[ResultMessage]:
            with _ENRICH_SECONDS.time():
                return results_of(records, self._models, self._settings)

        attempts = count()
        while True:
            try:
                return await asyncio.to_thread(enrich)  # the event loop must stay free
            except UnavailableError as error:
                await self._back_off("models", error, next(attempts))

    async def _publish(self, outputs: list[ResultMessage]) -> None:
        attempts = count()
        while refusals := await self._publisher.publish([output.message for output in outputs]):
            too_large = any(isinstance(each, TooLargeError) for each in refusals.values())
            was_alone = len(outputs) == 1
            outputs = _to_send_again(outputs, refusals)
            for output in outputs:
                output.take_new_ce_id()
            if too_large and not was_alone:
                for output in outputs:
                    await self._publish([output])
                return
            if not (too_large and outputs[0].shrink()):
                refusal = next(iter(refusals.values()))
                self._status.write_refusal = str(refusal)
                await self._back_off("kafka", refusal, next(attempts))

    async def _back_off(self, dependency: str, error: Exception, attempt: int) -> None:
        ceiling = min(LONGEST_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2 ** min(attempt, 16))
        log.warning("trying again", extra={"dependency": dependency, "cause": str(error)})
        metrics.RETRIES.labels(dependency).inc()
        self._status.step()
        await self._sleep(random.uniform(ceiling / 2, ceiling))


def _to_send_again(
    outputs: list[ResultMessage], refusals: dict[int, PublishError]
) -> list[ResultMessage]:
    """The refused messages and later ones with their keys: a key's newest event must come last."""
    again, refused_keys = [], set()
    for index, output in enumerate(outputs):
        key = output.message.topic, output.message.key
        if index in refusals:
            refused_keys.add(key)
        if key in refused_keys:
            again.append(output)
    return again


def _report(outputs: list[ResultMessage], inputs: int) -> None:
    now, rejected, ages = time.time(), 0, []
    tombstones = inputs - len(outputs)  # these had no usable key
    for output in outputs:
        record = output.record
        if record.timestamp > 0:
            age = now - record.timestamp / 1000
            ages.append(age if age > 0 else 0.0)  # the sender's clock may be ahead
        if output.rejection:
            rejected += 1
            place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            log.warning("dead letter", extra={**place, "reason": output.rejection.reason})
        elif record.value is None:
            tombstones += 1
    metrics.END_TO_END_SECONDS.observe_all(ages)
    metrics.BATCH_SIZE.observe(inputs)
    _ENRICHED.inc(inputs - rejected - tombstones)
    if rejected or tombstones:
        metrics.EVENTS.labels("dead_letter").inc(rejected)
        metrics.EVENTS.labels("tombstone").inc(tombstones)
