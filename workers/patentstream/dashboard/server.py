"""Runs the dashboard's topic reader and web server until SIGTERM."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from aiohttp import web

from patentstream.dashboard.access import HEADERS, AccessControl, is_loopback
from patentstream.dashboard.ingest import Ingest
from patentstream.dashboard.pages import Pages
from patentstream.errors import SetupError, UnavailableError
from patentstream.settings import Settings
from patentstream_models.limits import MAX_EVENT_BYTES

log = logging.getLogger(__name__)

_PAGE_THREADS = 4
# Enough for an id of 1,000 characters, percent-encoded twice by a redirect to the sign-in page.
_MAX_ADDRESS_BYTES = 2**15


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Ingest]:
    host, port = settings.dashboard_host, settings.dashboard_port
    if not settings.dashboard_token and not is_loopback(host):
        raise SetupError(
            f"On {host} others could read the filings. Set PATENTSTREAM_DASHBOARD_TOKEN, for "
            "example to the output of `openssl rand -hex 16`."
        )
    ingest, access = Ingest(settings), AccessControl(settings.dashboard_token)
    application = web.Application(middlewares=[access.check], client_max_size=MAX_EVENT_BYTES)
    application.add_routes(Pages(settings, ingest, access).routes())
    application.on_response_prepare.append(_add_headers)
    # No access log: what an analyst searches for is as confidential as a filing.
    runner = web.AppRunner(
        application,
        access_log=None,
        shutdown_timeout=1,
        max_line_size=_MAX_ADDRESS_BYTES,
        max_field_size=_MAX_ADDRESS_BYTES,
    )
    await runner.setup()
    ingest.start()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SetupError(
                f"Cannot serve the dashboard on {host}:{port}: {error.strerror}. "
                "Check --dashboard-host, or choose another --dashboard-port."
            ) from error
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        log.info("the dashboard is up", extra={"address": address, "history": str(ingest.history)})
        yield ingest
    finally:
        await runner.cleanup()
        ingest.stop()


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


async def run_dashboard(settings: Settings) -> None:
    loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(_PAGE_THREADS, "page"))
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, told_to_stop.set)
    async with serving(settings) as ingest:
        stopped = asyncio.create_task(told_to_stop.wait())
        while not stopped.done():
            if not ingest.is_alive():
                raise UnavailableError("The dashboard has stopped reading the enriched topic.")
            await asyncio.wait([stopped], timeout=1)
