"""Apache Kafka, Triton and workers, each of which can be killed and started again."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil

from patentstream.kafka.topics import create_topics
from patentstream.local.processes import Child, free_port, is_listening, running
from patentstream.local.services import environment_of, wait_until_ready
from patentstream.settings import Settings
from tests.faults.brokers import Brokers
from tests.kafka_tools import configure_topic
from tests.support import COMMAND

OUTPUT_LIMIT_BYTES = 1_000_000


class Worker(NamedTuple):
    child: Child
    settings: Settings


class Cluster(ExitStack):
    def __init__(self, folder, brokers=1):
        super().__init__()
        self.folder = folder
        self.broken_flag = folder / "broken"
        self.slow_to_notice_flag = folder / "slow to notice"
        self.no_lease_flag = folder / "no lease"
        self.workers = []
        self.brokers, self.triton_port = Brokers(folder, brokers), free_port()
        self.settings = Settings.model_construct(
            kafka_bootstrap_servers=self.brokers.address,
            triton_url=f"127.0.0.1:{self.triton_port}",
            model_timeout_seconds=3.0,
            drain_seconds=3.0,
        )

    def start(self):
        self._supervisor = self._run("triton", self.settings, "--port", str(self.triton_port))
        self.enter_context(self.brokers).start()
        create_topics(self.settings)
        for topic in self.settings.topics[1:]:
            configure_topic(self.settings, topic, "max.message.bytes", OUTPUT_LIMIT_BYTES)
        self.wait_for_triton()
        self.wait_until_ready(self.add_worker())

    def triton(self):
        """The tritonserver process itself, which `patentstream triton` restarts if it dies."""
        [server] = psutil.Process(self._supervisor.process.pid).children()
        return server

    def wait_for_triton(self):
        self._supervisor.wait_until(lambda: is_listening(self.triton_port))

    def add_worker(self, behind_proxy=False, **environment):
        settings = self.settings.model_copy(update={"metrics_port": free_port()})
        if behind_proxy:
            settings.kafka_bootstrap_servers = self.brokers.proxied_address
        self.workers.append(Worker(self._run("worker", settings, **environment), settings))
        return self.workers[-1]

    def wait_until_ready(self, worker):
        wait_until_ready(*worker)

    def terminate_worker(self, which=-1):
        """Gives the exit status, and fails if the worker outstays the time that the docs state."""
        process = self.workers.pop(which).child.process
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
            "SABOTAGE_SLOW_TO_NOTICE_FLAG": str(self.slow_to_notice_flag),
            "SABOTAGE_NO_LEASE_FLAG": str(self.no_lease_flag),
            "TMPDIR": str(self.folder),  # puts Triton's own log among the others
        }
        log = self.folder / f"{command}.log"
        return self.enter_context(
            running(command, [*COMMAND, command, *arguments], log, environment)
        )
