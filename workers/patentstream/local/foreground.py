"""Keeps a local broker, Triton or whole stack running until it fails or is interrupted."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from patentstream.kafka import connection
from patentstream.kafka.offsets import committed_lag, records_written
from patentstream.kafka.reading import partitions_of, poll
from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.log_relay import Say
from patentstream.local.services import dashboard_status
from patentstream.local.stack import Stack
from patentstream.local.triton_server import triton_server
from patentstream.local.triton_watchdog import wait_until_stuck
from patentstream.settings import LOOPBACK, TOPIC_SETTINGS, Settings
from patentstream.worker.dead_letter import DeadLetter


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


@contextmanager
def taking_more(stack: Stack) -> Iterator[Iterator[DeadLetter]]:
    """Turns on back pressure for outside senders, and yields an endless stream of dead letters."""
    settings, letters_read = stack.settings, 0

    def dead_letters() -> Iterator[DeadLetter]:
        nonlocal letters_read
        while True:
            stack.require_running()
            for record in poll(consumer):
                yield DeadLetter.model_validate_json(record.value or b"")
                letters_read += 1

    with connection.consumer(settings) as consumer:
        consumer.assign(partitions := partitions_of(consumer, settings.dead_letter_topic))
        consumer.seek_to_end()
        letters_read = sum(map(consumer.position, partitions))
        if proxy := stack.proxy:
            written = partial(records_written, settings)
            enriched, rejected = settings.enriched_topic, settings.dead_letter_topic
            proxy.hold_back(settings.input_topic, lambda: committed_lag(settings) == 0)
            proxy.hold_back(
                enriched, lambda: dashboard_status(settings).get("read", 0) >= written(enriched)
            )
            proxy.hold_back(rejected, lambda: letters_read >= written(rejected))
        yield dead_letters()
