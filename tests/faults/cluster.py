"""Apache Kafka, Triton and workers, each of which can be killed and started again."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil

from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.processes import Child, free_port, is_listening, running
from patentstream.local.services import environment_of, wait_until_ready
from patentstream.settings import Settings
from tests.kafka_tools import configure_topic
from tests.support import COMMAND

OUTPUT_LIMIT_BYTES = 1_000_000


class Worker(NamedTuple):
    child: Child
    settings: Settings


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.broken_flag = folder / "broken"
        self.workers = []
        self._kafka_port, self.triton_port = free_port(), free_port()
        self.settings = Settings.model_construct(
            kafka_bootstrap_servers=f"127.0.0.1:{self._kafka_port}",
            triton_url=f"127.0.0.1:{self.triton_port}",
            model_timeout_seconds=3.0,
            drain_seconds=3.0,
        )

    def start(self):
        self._supervisor = self._run("triton", self.settings, "--port", str(self.triton_port))
        self.start_kafka()
        create_topics(self.settings)
        for topic in self.settings.topics[1:]:
            configure_topic(self.settings, topic, "max.message.bytes", OUTPUT_LIMIT_BYTES)
        self.wait_for_triton()
        self.wait_until_ready(self.add_worker())

    def start_kafka(self):
        self.kafka = self.enter_context(apache_kafka(self._kafka_port, self.folder / "kafka"))

    def triton(self):
        """The tritonserver process itself, which `patentstream triton` restarts if it dies."""
        [server] = psutil.Process(self._supervisor.process.pid).children()
        return server

    def wait_for_triton(self):
        self._supervisor.wait_until(lambda: is_listening(self.triton_port))

    def add_worker(self, **environment):
        settings = self.settings.model_copy(update={"metrics_port": free_port()})
        self.workers.append(Worker(self._run("worker", settings, **environment), settings))
        return self.workers[-1]

    def wait_until_ready(self, worker):
        wait_until_ready(*worker)

    def terminate_worker(self):
        """Gives the exit status, and fails if the worker outstays the time that the docs state."""
        process = self.workers.pop().child.process
        process.terminate()
        return process.wait(self.settings.drain_seconds + 5)

    def kill_worker(self):
        process = self.workers.pop().child.process
        process.kill()
        process.wait()

    def logs(self):
        return "".join(
            log.read_text() for log in self.folder.rglob("*.log") if "data" not in log.parts
        )

    def _run(self, command, settings, *arguments, **environment):
        environment |= environment_of(settings) | {
            "PYTHONPATH": str(Path(__file__).with_name("sabotage")),
            "SABOTAGE_BROKEN_FLAG": str(self.broken_flag),
            "TMPDIR": str(self.folder),  # puts Triton's own log among the others
        }
        log = self.folder / f"{command}.log"
        return self.enter_context(
            running(command, [*COMMAND, command, *arguments], log, environment)
        )
