"""Makes the consumer and the producer services of a Faust app."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, cast

import faust
from faust.app import BootStrategy as FaustBootStrategy
from faust.transport import base
from mode import CrashingSupervisor, Service, ServiceT

from patentstream.health.status import Status
from patentstream.settings import Settings
from patentstream.worker.batch import Batch
from patentstream.worker.transport.consumer import BatchConsumer
from patentstream.worker.transport.lag import LagMeter
from patentstream.worker.transport.producer import ConfirmingProducer

_FAUST_LOG = logging.getLogger("faust")  # a subclass would log its life cycle under our name
_LAG_SECONDS = 2.0
_IDLE_PRODUCER_SECONDS = 5.0


class ConsumerService(Service):
    """Connects the consumer's thread to the event loop."""

    logger = _FAUST_LOG

    def __init__(self, app: "WorkerApp") -> None:
        super().__init__(loop=app.loop, beacon=app.beacon)
        self._app = app
        self._reader = BatchConsumer(app.settings, app.status, receiver=self)
        self._lag = LagMeter(app.settings, app.status)
        # A stream looks these up (its C version, the private name). Batches never enter them.
        self.unacked = self._unacked_messages = set[Any]()

    async def on_demand(self, stream: AsyncIterable[Batch]) -> AsyncIterator[Batch]:
        """The back pressure: a batch is gathered only when the agent comes for it."""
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

    async def on_task_error(self, _: BaseException) -> None:
        """Faust would commit here when an agent has raised."""

    @Service.task
    async def _measure_lag(self) -> None:
        while not self.should_stop:
            await asyncio.to_thread(self._lag.measure, self._reader.finished)
            await self.sleep(_LAG_SECONDS)


class ProducerService(Service):
    logger = _FAUST_LOG

    def __init__(self, app: "WorkerApp") -> None:
        super().__init__(loop=app.loop, beacon=app.beacon)
        self.publish = ConfirmingProducer(app.settings, app.status).publish

    @Service.task
    async def _serve_while_idle(self) -> None:
        """librdkafka queues its log lines and errors until the next call."""
        while not self.should_stop:
            await self.publish([])
            await self.sleep(_IDLE_PRODUCER_SECONDS)


class Transport(base.Transport):
    def create_consumer(self, *_: Any, **__: Any) -> Any:
        return ConsumerService(cast(WorkerApp, self.app))

    def create_producer(self, **_: Any) -> Any:
        return ProducerService(cast(WorkerApp, self.app))


class WorkerApp(faust.App):
    """A Faust app whose `batches` channel carries the input topic."""

    logger = _FAUST_LOG

    class BootStrategy(FaustBootStrategy):
        def server(self) -> list[ServiceT]:
            """They stop in reverse order, so the agent still runs while the consumer drains."""
            return [self.app.producer, self.app.agents, self.app.consumer]

    def __init__(self, settings: Settings, status: Status) -> None:
        super().__init__(
            settings.consumer_group,
            agent_supervisor=CrashingSupervisor,  # a restarted agent would skip its batch
            web_enabled=False,
            loop=asyncio.get_running_loop(),
        )
        self.settings = settings
        self.status = status
        self.transport = self.producer_transport = Transport(self.conf.broker, self, self.loop)
        self.batches = self.channel()
        self.flow_control.resume()  # Faust would do so after recovering its tables

    @property
    def source(self) -> ConsumerService:
        return cast(ConsumerService, self.consumer)

    @property
    def publisher(self) -> ProducerService:
        return cast(ProducerService, self.producer)

    async def run_until_crash(self) -> BaseException | None:
        """Faust marks a crash of any of its parts on the app, and leaves the process running."""
        try:
            await self.start()
        except Exception as error:
            return error
        await self.wait_until_stopped()
        return self.crash_reason

    async def on_first_start(self) -> None:
        """Faust would make folders for tables. There are none, so no disk need be writable."""

    async def on_stop(self) -> None:
        """Faust would wait for its own acknowledgements. The consumer drains as it stops."""
