"""Opens kafka-python clients, with TLS and SASL. The worker's stream uses `worker/transport`."""

import logging
import re
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from patentstream.errors import SetupError
from patentstream.overrides.kafka_python import read_any_header_name
from patentstream.settings import Settings
from patentstream_models.limits import MAX_EVENT_BYTES

# The broker closes the connection at once, and kafka-python may never read its reason.
_HUNG_UP = "the broker hung up, as it does on another protocol or when authentication failed"
_BOOTSTRAP_FAILURE = re.compile(r"Bootstrap connection to \S+ failed: (.*) \(backoff")


def _client_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka_bootstrap_servers.split(","),
        "client_id": "patentstream",
        "security_protocol": settings.kafka_protocol,
    }
    if settings.kafka_protocol.endswith("SSL"):
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_sasl_password:
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_sasl_username
        options["sasl_plain_password"] = settings.kafka_sasl_password.get_secret_value()
    return options


def _tls_context(settings: Settings) -> ssl.SSLContext:
    password = settings.kafka_tls_key_password
    try:
        context = ssl.create_default_context(cafile=settings.kafka_tls_ca_file)
        if settings.kafka_tls_cert_file:
            context.load_cert_chain(
                settings.kafka_tls_cert_file,
                settings.kafka_tls_key_file,
                password.get_secret_value() if password else "",  # never prompt
            )
    except ssl.SSLError as error:
        raise SetupError(
            f"Cannot load the Kafka TLS files ({error}). Are they PEM? Is the key's password right?"
        ) from error
    return context


@contextmanager
def _collecting_causes() -> Iterator[set[str]]:
    """kafka-python raises a bare time-out, and reports why it could not connect only in its log."""
    causes: set[str] = set()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if cause := _BOOTSTRAP_FAILURE.match(record.getMessage()):
                causes.add(cause[1].replace("socket disconnected", _HUNG_UP))

    logger, collector = logging.getLogger("kafka.net"), Collector()
    logger.addHandler(collector)
    logger.propagate = False
    try:
        yield causes
    finally:
        logger.propagate = True
        logger.removeHandler(collector)


def _in_a_thread(build: Callable[..., Any], **options: Any) -> Any:
    """A producer connects in its caller's thread, in a loop that would swallow Ctrl-C."""
    built: Future[Any] = Future()

    def run() -> None:
        try:
            built.set_result(build(**options))
        except Exception as error:
            built.set_exception(error)

    threading.Thread(target=run, name="connecting", daemon=True).start()
    return built.result()


@contextmanager
def _connect(client_type: Callable[..., Any], settings: Settings, **options: Any) -> Iterator[Any]:
    where = f"Kafka at {settings.kafka_bootstrap_servers} ({settings.kafka_protocol})"
    if settings.kafka_api_version:
        options["api_version"] = tuple(map(int, settings.kafka_api_version.split(".")))
    timeout_ms = int(settings.startup_timeout_seconds * 1000)
    with _collecting_causes() as causes:
        try:
            client = _in_a_thread(
                client_type,
                **_client_options(settings),
                bootstrap_timeout_ms=timeout_ms,
                reconnect_backoff_max_ms=2_000,
                **options,
            )
        except KafkaError as error:
            raise SetupError(
                f"Cannot connect to {where}: {'; '.join(sorted(causes)) or error}. "
                "Check --kafka-bootstrap-servers and the TLS and SASL settings, "
                "or start a local broker with `patentstream broker`."
            ) from error
    try:
        yield client
    except KafkaError as error:
        raise SetupError(f"{where}: {error}") from error
    finally:
        # A producer would wait for a dead broker. What `Sender` reported as sent is flushed.
        client.close(0) if client_type is KafkaProducer else client.close()


def admin(settings: Settings) -> AbstractContextManager[Any]:
    return _connect(KafkaAdminClient, settings)


def consumer(settings: Settings, group: str | None = None) -> AbstractContextManager[Any]:
    """A consumer that never joins the group, and commits offsets only when told to."""
    read_any_header_name()
    return _connect(
        KafkaConsumer,
        settings,
        group_id=group,
        enable_auto_commit=False,
        allow_auto_create_topics=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=100,
    )


def producer(settings: Settings) -> AbstractContextManager[Any]:
    return _connect(
        KafkaProducer,
        settings,
        allow_auto_create_topics=False,
        # The idempotent producer fails for good once one record is too large. One request at a
        # time keeps the order, and a filing sent twice gets the same event_id twice.
        enable_idempotence=False,
        max_in_flight_requests_per_connection=1,
        batch_size=2**19,
        linger_ms=5,
        max_request_size=2 * MAX_EVENT_BYTES,
    )
