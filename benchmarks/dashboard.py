"""The dashboard with a full window: ingest, page times and memory while events arrive flat out."""

import tempfile
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import click
import psutil

import patentstream
from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.processes import free_port
from patentstream.local.services import dashboard_status, service_process
from patentstream.settings import Settings
from tests.kafka_tools import new_producer
from tests.support import real_rows

BURST = 8_000
PAGES = {
    "The feed": "/?order=newest",
    "A rare word": "/?q=perovskite",
    "A word in most filings": "/?q=comprising",
    "A phrase of common words": "/?q=%22at+least+one%22",
    "A company": "/?company=samsung",
    "Class, claim type and value": "/?class=H&claim_type=method&value_from=70",
    "By value": "/?order=value",
    "One filing": "/filing?id={id}",
}


class Supply:
    """Real events, over and over, each time with a new id."""

    def __init__(self, settings):
        events = patentstream.enrich(real_rows("applications-2023/train")[::3])
        self._events = cycle([(each.id.encode(), each.to_json()) for each in events])
        self._producer, self._topic = new_producer(settings), settings.enriched_topic
        self.sent, self.last_id = 0, None

    def send(self, count):
        for name, event in islice(self._events, count):
            self.sent += 1
            new_name = b"%s-%d" % (name, self.sent)
            self._producer.produce(self._topic, event.replace(name, new_name, 1), new_name)
            if not self.sent % 5_000:
                self._producer.flush()
        self._producer.flush()
        self.last_id = new_name.decode()


class Dashboard:
    def __init__(self, settings, child):
        self._settings, self._child = settings, child
        self._process = psutil.Process(child.process.pid)
        self.peak_bytes = 0
        child.wait_until(lambda: dashboard_status(settings))

    def cpu_seconds(self):
        self.peak_bytes = max(self.peak_bytes, self._process.memory_info().rss)
        return sum(self._process.cpu_times()[:2])

    def read(self):
        self._child.require_running()
        self.cpu_seconds()
        return dashboard_status(self._settings).get("read", 0)

    def get(self, path):
        """The seconds to the first byte and to the last."""
        began = time.monotonic()
        with urlopen(f"http://127.0.0.1:{self._settings.dashboard_port}{path}") as response:
            response.read(1)
            first = time.monotonic() - began
            while response.read(2**20):
                self.cpu_seconds()
        return first, time.monotonic() - began

    def ingest(self, name, supply, count):
        began, cpu = time.monotonic(), self.cpu_seconds()
        supply.send(count)
        while self.read() < supply.sent:
            time.sleep(0.25)
        rate, cost = count / (time.monotonic() - began), (self.cpu_seconds() - cpu) / count
        print(f"| {name} | {count:,} | {rate:,.0f} | {1e6 * cost:,.0f} |", flush=True)


def time_pages(dashboard, supply):
    known = supply.last_id
    print("\n| Page | CPU ms, idle | Median ms, feed at full load | Slowest |\n|---|---|---|---|")
    idle = {}
    for name, path in PAGES.items():
        before = dashboard.cpu_seconds()
        for attempt in range(4):  # each with an address of its own, which no cache has seen
            dashboard.get(f"{path.format(id=known)}&before={2**62 + attempt}")
        idle[name] = (dashboard.cpu_seconds() - before) / 4
    for name, path in PAGES.items():
        times = []
        for _ in range(3):
            if supply.sent - dashboard.read() < 3_000:
                supply.send(3_000)
            times.append(dashboard.get(path.format(id=known))[1])
            assert dashboard.read() < supply.sent, "the feed ran dry"
        figures = (f"{1e3 * each:.0f}" for each in (idle[name], median(times), max(times)))
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


@click.command()
@click.option("--filings", default=100_000)
@click.option("--kafka", help="A running broker to use. The topics stay on it.")
def main(filings, kafka):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not kafka:
            stack.enter_context(apache_kafka(port := free_port(), folder))
            kafka = f"127.0.0.1:{port}"
        settings = Settings.model_construct(
            kafka_bootstrap_servers=kafka,
            enriched_topic=f"benchmark.{time.time_ns()}",
            dashboard_port=free_port(),
            dashboard_data_dir=folder / "history",
            dashboard_history_filings=filings,
        )
        create_topics(settings)
        supply = Supply(settings)
        child = stack.enter_context(service_process("dashboard", settings, folder / "log"))
        dashboard = Dashboard(settings, child)

        print("| Ingest | Filings | A second | CPU µs each |\n|---|---|---|---|")
        dashboard.ingest("Into an empty history", supply, filings)
        dashboard.ingest("Into a full one", supply, BURST)
        print()
        for ending in "csv", "xlsx":
            cpu = dashboard.cpu_seconds()
            first, last = dashboard.get(f"/export.{ending}?class=F")
            cpu = dashboard.cpu_seconds() - cpu
            print(f"Section F as {ending}: begins in {first:.2f} s, {last:.1f} s, CPU {cpu:.1f} s")
        time_pages(dashboard, supply)
        disk = sum(file.stat().st_size for file in settings.dashboard_data_dir.iterdir())
        print(f"\nPeak memory {dashboard.peak_bytes / 1e6:.0f} MB, disk {disk / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
