"""A dashboard in a thread of the test's process, and a plain client for it."""

import asyncio
import json
import threading
from contextlib import AsyncExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

from patentstream.dashboard.server import serving
from patentstream.local.processes import free_port
from tests.kafka_tools import produce
from tests.support import encoded, eventually


class Site:
    def __init__(self, settings):
        self.settings = settings
        self.url = f"http://127.0.0.1:{settings.dashboard_port}"

    def ask(self, path, form=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if form is not None:
            headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
        with closing(HTTPConnection("127.0.0.1", self.settings.dashboard_port, 60)) as connection:
            body = None if form is None else urlencode(form)
            connection.request("GET" if form is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode(errors="replace")
            return response

    def status(self):
        return json.loads(self.ask("/status").text)

    def wait_for(self, **expected):
        eventually(lambda: expected.items() <= self.status().items())


@contextmanager
def dashboard(settings, folder, **changes):
    fields = {"dashboard_port": free_port(), "dashboard_data_dir": folder} | changes
    settings = settings.model_copy(update=fields)
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    (thread := threading.Thread(target=loop.run_forever)).start()

    def run(step):
        asyncio.run_coroutine_threadsafe(step, loop).result()

    try:
        run(stack.enter_async_context(serving(settings)))
        yield Site(settings)
    finally:
        run(stack.aclose())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def publish(settings, *values, **options):
    values = (encoded(each) if isinstance(each, dict) else each for each in values)
    produce(
        settings.model_copy(update={"input_topic": settings.enriched_topic}), *values, **options
    )
