"""Presents confluent-kafka's message as a `Record`."""

from typing import Any

from confluent_kafka import Message

from patentstream.kafka.records import Headers
from patentstream.overrides.confluent import headers_of

_KNOWN_GOOD = Message("canary", 0, 0, b"key", b"value", [("name", b"value")])


class FetchedRecord:
    __slots__ = ("_headers", "key", "offset", "partition", "size", "timestamp", "topic", "value")

    def __init__(self, message: Any, headers: Headers | Exception) -> None:
        self.topic: str = message.topic()
        self.partition: int = message.partition()
        self.offset: int = message.offset()
        self.key: bytes | None = message.key()
        self.value: bytes | None = message.value()
        self.timestamp: int = message.timestamp()[1]
        self._headers = headers
        self.size = len(message) + len(self.key or b"")
        if headers and not isinstance(headers, Exception):
            self.size += sum(len(value or b"") for _, value in headers)

    @property
    def headers(self) -> Headers:
        if isinstance(self._headers, Exception):
            raise self._headers
        return self._headers


def record_of(message: Any) -> FetchedRecord:
    """A failure to read the headers is raised later, where it costs only this record."""
    try:
        return FetchedRecord(message, headers_of(message))
    except Exception as error:
        headers_of(_KNOWN_GOOD)  # if this fails too, the record is not to blame
        return FetchedRecord(message, error)
