"""Runs the consumer and the producer as services of the worker's Faust app."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator

from mode import Service

from patentstream.health.status import Status
from patentstream.overrides.faust_app import AppService, BareApp, BareConsumer
from patentstream.settings import Settings
from patentstream.worker.batch import Batch
from patentstream.worker.transport.consumer import BatchConsumer
from patentstream.worker.transport.inspector import Inspector
from patentstream.worker.transport.lease import Lease
from patentstream.worker.transport.producer import ConfirmingProducer
from patentstream.worker.transport.watch import TopicWatch

_WATCH_SECONDS = 2.0
_IDLE_PRODUCER_SECONDS = 5.0


class ConsumerService(BareConsumer):
    """Connects the consumer's thread to the event loop."""

    def __init__(self, app: WorkerApp) -> None:
        super().__init__(app)
        self._app = app
        inspector = Inspector(app.settings)
        self._reader = BatchConsumer(app.settings, app.status, self, app.lease, inspector)
        self._watch = TopicWatch(app.settings, app.status, inspector)

    async def on_demand(self, stream: AsyncIterable[Batch]) -> AsyncIterator[Batch]:
        """Applies back pressure: a batch is gathered only when the agent asks for the next one."""
        self._reader.request_batch()
        async for batch in stream:
            yield batch
            self._reader.request_batch()

    def hand_over(self, batch: Batch) -> None:
        put = self._app.batches.put(batch)  # type: ignore[arg-type]  # any object will do
        self.loop.call_soon_threadsafe(self.loop.create_task, put)

    def abandon(self, batches: list[Batch]) -> None:
        def abandon_all() -> None:  # in one step, so that none is published without those before it
            for batch in batches:
                batch.abandon()

        self.loop.call_soon_threadsafe(abandon_all)

    async def on_start(self) -> None:
        self._reading = self.add_future(asyncio.to_thread(self._reader.run))

    async def on_stop(self) -> None:
        self._reader.stop()
        await self._reading

    @Service.task
    async def _watch_topics(self) -> None:
        while not self.should_stop:
            topic_id = await asyncio.to_thread(self._watch.look, self._reader.finished)
            self._reader.notice_topic_id(topic_id)
            await self.sleep(_WATCH_SECONDS)


class ProducerService(AppService):
    def __init__(self, app: WorkerApp) -> None:
        super().__init__(app)
        self.publish = ConfirmingProducer(app.settings, app.status, app.lease).publish

    @Service.task
    async def _serve_while_idle(self) -> None:
        """librdkafka queues its log lines and errors until the next call."""
        while not self.should_stop:
            await self.publish([])
            await self.sleep(_IDLE_PRODUCER_SECONDS)


class WorkerApp(BareApp):
    """A Faust app whose `batches` channel carries the input topic."""

    def __init__(self, settings: Settings, status: Status) -> None:
        super().__init__(settings.consumer_group)
        self.settings = settings
        self.status = status
        self.lease = Lease()
        self.batches = self.channel()
        self.publisher = ProducerService(self)
        self.source = ConsumerService(self)
        self.use(self.source, self.publisher)

    async def run_until_crash(self) -> BaseException | None:
        """Returns the error. When a service crashes, Faust only records that on the app."""
        try:
            await self.start()
        except Exception as error:
            return error
        await self.wait_until_stopped()
        return self.crash_reason
