"""The worker's life cycle: check Kafka and the models, run the Faust agent, drain and exit."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import NoReturn

import uvloop
from prometheus_client import REGISTRY

from patentstream.errors import SetupError, UnavailableError
from patentstream.health.endpoints import serve_status
from patentstream.health.status import Status
from patentstream.inference import Models
from patentstream.inference.connecting import connect_models
from patentstream.inference.isolation import ask_canary
from patentstream.kafka.topics import require_topics
from patentstream.settings import Settings
from patentstream.worker.batch import Batch
from patentstream.worker.delivery import Delivery
from patentstream.worker.drift_metrics import DriftCollector
from patentstream.worker.instrumented_models import InstrumentedModels
from patentstream.worker.shadow import Shadowed
from patentstream.worker.transport.driver import WorkerApp
from patentstream_models.process_tuning import settle_for_serving, share_memory_between_threads

log = logging.getLogger(__name__)

LEAVE_SECONDS = 5.0
_CANARY_SECONDS = 5.0


def run_worker(settings: Settings) -> None:
    """Once it has started to consume, it does not return but ends the process."""
    share_memory_between_threads()
    status = Status(max(settings.stall_seconds, 2 * settings.triton_deadline_seconds))
    serve_status(settings.metrics_host, settings.metrics_port, status)
    require_topics(settings, settings.topics)
    REGISTRY.register(drift := DriftCollector())
    models = InstrumentedModels(_with_shadow(connect_models(settings), settings), status, drift)
    _wait_for_models(models, settings)
    settle_for_serving()
    uvloop.run(_run(settings, models, status))


def _with_shadow(live: Models, settings: Settings) -> Models:
    if not settings.shadow_url:
        return live
    from patentstream.inference.replicas import connect_replicas

    candidate = connect_replicas(settings.model_copy(update={"triton_url": settings.shadow_url}))
    shadowed = Shadowed(live, candidate, settings.shadow_share)
    threading.Thread(target=shadowed.compare_for_ever, name="shadow", daemon=True).start()
    return shadowed


def _wait_for_models(models: Models, settings: Settings) -> None:
    deadline = time.monotonic() + settings.startup_timeout_seconds
    while True:
        try:
            ask_canary(models)
            return
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise SetupError(
                    f"The models do not answer: {error}. Check --triton-url, and that Triton "
                    "runs the same release of patentstream."
                ) from error
        time.sleep(0.5)


def create_app(settings: Settings, models: Models, status: Status) -> WorkerApp:
    app = WorkerApp(settings, status)
    delivery = Delivery(settings, models, app.publisher, status)

    @app.agent(app.batches, concurrency=1)
    async def enrich(batches: AsyncIterable[Batch]) -> None:
        await delivery.deliver(app.source.on_demand(batches))

    async def probe_idle_models() -> None:
        while True:
            await asyncio.sleep(_CANARY_SECONDS)
            if status.seconds_since_models_answered() > _CANARY_SECONDS / 2:
                with suppress(UnavailableError):
                    await asyncio.to_thread(ask_canary, models)

    app.task(probe_idle_models)
    return app


async def _run(settings: Settings, models: Models, status: Status) -> NoReturn:
    app = create_app(settings, models, status)
    told_to_stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, told_to_stop.set)
    log.info("starting", extra={"topic": settings.input_topic, "group": settings.consumer_group})
    running = asyncio.create_task(app.run_until_crash())
    signalled = asyncio.create_task(told_to_stop.wait())
    await asyncio.wait([running, signalled], return_when=asyncio.FIRST_COMPLETED)

    if not told_to_stop.is_set():
        # Whatever was not acknowledged is read again by the next worker.
        log.error("stopping after an unexpected error", exc_info=running.result())
        _exit(1)
    status.stopping = True
    log.info("draining")
    threading.Timer(settings.drain_seconds + LEAVE_SECONDS - 0.5, _exit, [0]).start()
    await app.stop()
    _exit(0)


def _exit(code: int) -> NoReturn:
    """A normal exit would wait for threads that may be stuck in a call to Triton or Kafka."""
    log.info("stopped")
    os._exit(code)
