"""Presents confluent-kafka's message as a `Record`."""

from typing import Any

from patentstream.kafka.records import Headers
from patentstream.overrides.confluent import headers_of


class FetchedRecord:
    """Reads at once what every event needs, and on demand what only a dead letter does."""

    __slots__ = ("_message", "headers", "key", "size", "timestamp", "value")

    def __init__(self, message: Any) -> None:
        self._message = message
        self.key: bytes | None = message.key()
        self.value: bytes | None = message.value()
        self.timestamp: int = message.timestamp()[1]
        self.headers: Headers = headers_of(message)
        self.size = len(message) + len(self.key or b"")
        for _, value in self.headers:
            self.size += len(value or b"")

    @property
    def topic(self) -> str:
        return str(self._message.topic())

    @property
    def partition(self) -> int:
        return int(self._message.partition())

    @property
    def offset(self) -> int:
        return int(self._message.offset())
