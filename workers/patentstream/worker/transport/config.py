"""librdkafka's configuration. Its CONFIGURATION.md explains each property."""

import logging
import ssl
from typing import Any

from patentstream.settings import Settings
from patentstream_models.limits import MAX_EVENT_BYTES

MAX_BATCH_BYTES = 4 * 2**20
MAX_REQUEST_BYTES = 1_000_000  # for one partition; a topic accepts 1 MiB by default
SESSION_SECONDS = 10
QUEUED_SECONDS = 4
"""How long librdkafka may go on trying to send a message."""
KAFKA_DEADLINE_SECONDS = 3.0


def consumer_config(settings: Settings) -> dict[str, Any]:
    return _connection_config(settings) | {
        "group.id": settings.consumer_group,
        # All members need an assignor in common, and earlier releases offer only this one.
        "partition.assignment.strategy": "roundrobin",
        "session.timeout.ms": SESSION_SECONDS * 1000,
        "heartbeat.interval.ms": 1_000,
        # Also the rebalance time-out. The consumer keeps polling while it waits out an outage.
        "max.poll.interval.ms": min(int(settings.drain_seconds * 1000) + 20_000, 86_400_000),
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
        "check.crcs": True,
        "socket.timeout.ms": SESSION_SECONDS * 1000,  # to give up on a frozen broker
        "fetch.max.bytes": MAX_BATCH_BYTES,
        # There is one fetch at a time per broker, so waiting on idle partitions delays busy ones.
        "fetch.wait.max.ms": 100,
        # Fetching stops at either limit. By default it would then rest for a whole second.
        "queued.max.messages.kbytes": MAX_BATCH_BYTES // 1024,
        "queued.min.messages": max(4 * settings.batch_size, 512),
        "fetch.queue.backoff.ms": 10,
    }


def inspector_config(settings: Settings) -> dict[str, Any]:
    return _connection_config(settings) | {
        "allow.auto.create.topics": False,
        # By default it would go on asking a frozen or former leader for half a minute.
        "metadata.max.age.ms": 1_000,
        "socket.timeout.ms": int(KAFKA_DEADLINE_SECONDS * 1000),
    }


def producer_config(settings: Settings, patient: bool) -> dict[str, Any]:
    """A patient producer suits a slow broker, but what it has queued can outlast a lease."""
    return _connection_config(settings) | {
        "enable.idempotence": True,
        "message.timeout.ms": 120_000 if patient else QUEUED_SECONDS * 1000,
        "socket.timeout.ms": 120_000 if patient else SESSION_SECONDS * 1000,
        "partitioner": "murmur2_random",  # as in Kafka's Java client
        "message.max.bytes": 3 * MAX_EVENT_BYTES,
        "batch.size": MAX_REQUEST_BYTES,
        # A flush sends at once. Until then, lingering gathers each partition into one request.
        "linger.ms": 1_000,
        "delivery.report.only.error": True,  # each delivery report copies its message
    }


def _connection_config(settings: Settings) -> dict[str, Any]:
    config: dict[str, Any] = {
        "bootstrap.servers": settings.kafka_bootstrap_servers,
        "client.id": "patentstream",
        "security.protocol": settings.kafka_protocol,
        "socket.nagle.disable": True,
        "socket.keepalive.enable": True,
        "reconnect.backoff.max.ms": 1_000,
        "topic.metadata.refresh.interval.ms": 10_000,  # to find new partitions and leaders
        "enable.metrics.push": False,
        "logger": logging.getLogger("librdkafka"),
        "log_level": 4,  # warnings and errors
    }
    if settings.kafka_protocol.endswith("SSL"):
        config["ssl.ca.location"] = str(settings.kafka_tls_ca_file or _system_authorities())
    if settings.kafka_tls_cert_file:
        password = settings.kafka_tls_key_password
        config["ssl.certificate.location"] = str(settings.kafka_tls_cert_file)
        config["ssl.key.location"] = str(settings.kafka_tls_key_file)
        config["ssl.key.password"] = password.get_secret_value() if password else ""
    if settings.kafka_sasl_password:
        config["sasl.mechanism"] = settings.kafka_sasl_mechanism
        config["sasl.username"] = settings.kafka_sasl_username
        config["sasl.password"] = settings.kafka_sasl_password.get_secret_value()
    return config


def _system_authorities() -> str:
    """The CA certificates that Python trusts. librdkafka's own OpenSSL would look elsewhere."""
    paths = ssl.get_default_verify_paths()
    return paths.cafile or paths.capath or "probe"
