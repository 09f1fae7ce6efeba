"""Kafka records as the delivery logic sees them, free of any client's types."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

Headers = Sequence[tuple[str, bytes | None]]


class Record(Protocol):
    """A record that was read. kafka-python's records satisfy this protocol."""

    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


class Message(NamedTuple):
    """A record that is to be written."""

    topic: str
    key: bytes | None
    value: bytes | None
    """None makes it a tombstone."""
    headers: Headers = ()


def cloud_event_headers(event_type: bytes, event_id: bytes) -> list[tuple[str, bytes | None]]:
    """CloudEvents 1.0 in binary mode."""
    return [
        ("content-type", b"application/json"),
        ("ce_specversion", b"1.0"),
        ("ce_type", event_type),
        ("ce_source", b"/patentstream"),
        ("ce_id", event_id),
    ]
