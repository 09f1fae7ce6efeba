"""Keeps a local broker, Triton or whole stack running until it fails or is interrupted."""

import tempfile
import time
from pathlib import Path

from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.log_relay import Say
from patentstream.local.stack import Stack
from patentstream.local.triton_server import triton_server
from patentstream.local.triton_watchdog import wait_until_stuck
from patentstream.settings import LOOPBACK, TOPIC_SETTINGS, Settings


def run_broker(settings: Settings, port: int, data_dir: Path | None, say: Say) -> None:
    address = f"{LOOPBACK}:{port}"
    # Only the topics' names apply: the other Kafka settings may be those of a real cluster.
    topics = settings.model_dump(include=set(TOPIC_SETTINGS))
    with (
        tempfile.TemporaryDirectory(prefix="patentstream-") as scratch,
        apache_kafka(port, data_dir or Path(scratch)) as kafka,
    ):
        create_topics(Settings.model_construct(kafka_bootstrap_servers=address, **topics))
        names = ", ".join(settings.topics + settings.alert_topics)
        say(f"Kafka is ready at {address} with {names}. Log: {kafka.log}")
        kafka.process.wait()
        kafka.require_running()


def run_triton(
    settings: Settings, port: int, metrics_port: int | None, arguments: tuple[str, ...], say: Say
) -> None:
    """Restarts Triton whenever it hangs or one of its backends dies."""
    settings.triton_url = f"{LOOPBACK}:{port}"
    with tempfile.TemporaryDirectory(prefix="patentstream-") as scratch:
        while True:
            starting = triton_server(port, Path(scratch), settings, arguments, metrics_port, say)
            with starting as server:
                say(f"Triton is ready at {settings.triton_url}. Log: {server.log}")
                say(f"{wait_until_stuck(server, settings, say)}. Starting it again.")
                server.process.kill()


def keep_running(stack: Stack) -> None:
    while True:
        stack.require_running()
        time.sleep(0.5)
