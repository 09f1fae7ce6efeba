"""What the parts of one run share: a broker, a folder and the options."""

import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from patentstream.kafka import connection
from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.processes import free_port
from patentstream.local.services import service_process, wait_until_ready
from patentstream.local.triton_server import triton_server
from patentstream.settings import LOOPBACK, Settings

# A million events would otherwise leave 15 GB on the disk.
_SHORT_MEMORY = {
    "log.retention.bytes": str(2**27),
    "log.segment.bytes": str(2**26),
    "log.retention.check.interval.ms": "10000",
    "log.segment.delete.delay.ms": "1000",
}


def say(text):
    print(text, file=sys.stderr, flush=True)


class Bench(ExitStack):
    def __init__(self, kafka, rounds, contenders, events):
        super().__init__()
        self._kafka, self.rounds, self.contenders, self.events = kafka, rounds, contenders, events
        self._scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="patentstream-"))

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    @contextmanager
    def topics(self, **settings):
        """Settings with empty topics and a group of their own. The broker starts at first use."""
        if not self._kafka:
            self.enter_context(apache_kafka(port := free_port(), self.new_folder(), _SHORT_MEMORY))
            self._kafka = f"{LOOPBACK}:{port}"
        name = f"benchmark-{uuid.uuid4().hex[:8]}"
        settings = Settings.model_construct(
            kafka_bootstrap_servers=self._kafka,
            input_topic=f"{name}.filed",
            enriched_topic=f"{name}.enriched",
            dead_letter_topic=f"{name}.dead-letter",
            consumer_group=name,
            **{"classifier": "fast"} | settings,
        )
        create_topics(settings)
        try:
            yield settings
        finally:
            with connection.admin(settings) as admin:
                admin.delete_topics(list(settings.topics))

    def triton(self, settings):
        settings.triton_url = f"{LOOPBACK}:{(port := free_port())}"
        return triton_server(port, self.new_folder(), settings)

    @contextmanager
    def worker(self, settings):
        """Its metrics port is left in `settings`."""
        settings.metrics_port = free_port()
        with service_process("worker", settings, self.new_folder() / "worker.log") as worker:
            wait_until_ready(worker, settings)
            yield worker
