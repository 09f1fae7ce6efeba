"""Presents confluent-kafka's message as a `Record`."""

import gc
from functools import partial
from typing import Any

from confluent_kafka import Message

from patentstream.kafka.records import Headers

# On a header name that is not UTF-8, `headers` sets an exception and also returns a list, with a
# null pointer for that name. A call through `partial` always raises SystemError for that. A direct
# call stops checking once the interpreter has specialised it, and the process then crashes.
_checked_headers = partial(Message.headers)


class FetchedRecord:
    """Reads at once what every event needs, and on demand what only a dead letter does."""

    __slots__ = ("_message", "headers", "key", "size", "timestamp", "value")

    def __init__(self, message: Any) -> None:
        self._message = message
        self.key: bytes | None = message.key()
        self.value: bytes | None = message.value()
        self.timestamp: int = message.timestamp()[1]
        try:
            headers: Any = _checked_headers(message) or ()
        except SystemError:
            headers = _with_bad_names_replaced(message.headers())
        self.headers: Headers = headers
        self.size = len(message) + len(self.key or b"")
        for _, value in headers:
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


def _with_bad_names_replaced(pairs: list[Any]) -> Headers:
    """The garbage collector skips null pointers, so it can tell which pairs lack their name."""
    return [pair if len(gc.get_referents(pair)) == 2 else ("\ufffd", pair[1]) for pair in pairs]
