"""A Faust app that runs only its agents, with a consumer and a producer that are not Faust's."""

import asyncio
import logging
from typing import Any, cast, override

import faust
from faust.app import BootStrategy as FaustBootStrategy
from faust.transport import base
from mode import CrashingSupervisor, Service, ServiceT

_FAUST_LOG = logging.getLogger("faust")  # a subclass would log its life cycle under our name


class AppService(Service):
    logger = _FAUST_LOG

    def __init__(self, app: faust.App) -> None:
        super().__init__(loop=app.loop, beacon=app.beacon)


class BareConsumer(AppService):
    """The few parts of Faust's consumer that its streams and agents use."""

    def __init__(self, app: faust.App) -> None:
        super().__init__(app)
        # Faust's streams look up the first name, and their Cython version the second. The set stays
        # empty, because only Faust's own messages are added to it.
        self.unacked = self._unacked_messages = set[Any]()

    async def on_task_error(self, _: BaseException) -> None:
        """Faust's consumer would commit here, after an agent has raised."""


class BareApp(faust.App):
    logger = _FAUST_LOG

    class BootStrategy(FaustBootStrategy):
        @override
        def server(self) -> list[ServiceT]:
            """They stop in reverse order, so the agent still runs while the consumer drains."""
            return [self.app.producer, self.app.agents, self.app.consumer]

    def __init__(self, name: str) -> None:
        # The default supervisor would restart a failed agent, which would then skip its batch.
        loop = asyncio.get_running_loop()
        super().__init__(name, agent_supervisor=CrashingSupervisor, web_enabled=False, loop=loop)
        self.transport = base.Transport(self.conf.broker, self, self.loop)  # instead of aiokafka's
        self.flow_control.resume()  # Faust would do so after recovering its tables

    def use(self, consumer: BareConsumer, producer: AppService) -> None:
        self.consumer, self.producer = cast(Any, consumer), cast(Any, producer)

    @override
    async def on_first_start(self) -> None:
        """Faust would make folders for tables. There are none, so no disk need be writable."""

    @override
    async def on_stop(self) -> None:
        """Faust would wait for its own acknowledgements. Our consumer drains as it stops."""
