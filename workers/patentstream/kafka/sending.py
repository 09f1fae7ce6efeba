"""Sends messages with kafka-python, and checks that the broker confirms each of them."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from kafka.errors import KafkaError, MessageSizeTooLargeError

from patentstream.errors import UnavailableError
from patentstream.kafka import connection
from patentstream.kafka.records import Message
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing

_MAX_BYTES_IN_FLIGHT = 16 * 2**20

OnRefused = Callable[[str, str], None]


def filing_message(topic: str, filing: Filing) -> Message:
    return Message(topic, filing.id.encode(), filing.to_json())


def submit_filings(
    settings: Settings, filings: Iterable[tuple[str, Filing]], on_refused: OnRefused
) -> None:
    """Takes each filing with its place in a file. Returns once all are confirmed or refused."""
    # A producer for each call, so that nothing of a failed attempt stays queued.
    with connection.producer(settings) as producer:
        sender = Sender(producer, on_refused)
        for place, filing in filings:
            sender.send(place, filing_message(settings.input_topic, filing))
        sender.flush()


class Sender:
    """A message that is too large goes to `on_refused`, with its `place` and the reason."""

    def __init__(self, producer: Any, on_refused: OnRefused) -> None:
        self._producer = producer
        self._on_refused = on_refused
        self._in_flight: deque[tuple[str, Message, Any]] = deque()
        self._bytes_in_flight = 0

    def send(self, place: str, message: Message, partition: int | None = None) -> None:
        topic, key, value, headers = message
        confirmation = self._producer.send(topic, value, key, list(headers), partition)
        self._in_flight.append((place, message, confirmation))
        self._bytes_in_flight += len(value or b"")
        while self._bytes_in_flight > _MAX_BYTES_IN_FLIGHT:
            self._settle_oldest()

    def flush(self) -> None:
        while self._in_flight:
            self._settle_oldest()

    def _settle_oldest(self) -> None:
        place, message, confirmation = self._in_flight.popleft()
        self._bytes_in_flight -= len(message.value or b"")
        try:
            confirmation.get()
        except MessageSizeTooLargeError:
            size = len(message.value or b"")
            self._on_refused(place, f"{size:,} bytes is more than {message.topic} takes")
        except KafkaError as error:
            raise UnavailableError(
                f"Kafka did not confirm {place}: {error}. All before it was sent."
            ) from error
