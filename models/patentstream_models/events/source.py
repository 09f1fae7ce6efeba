"""Where an event's input lay in Kafka, which tells a stale event from a newer one."""

from typing import Annotated, Protocol

from pydantic import ConfigDict, Field

from patentstream_models.events.base import EventPart

Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class Source(EventPart):
    """The input record that an event answers."""

    model_config = ConfigDict(frozen=True)

    topic: str
    partition: Int64
    offset: Int64
    timestamp_ms: Int64


class AnySource(Protocol):
    """A `Source`, or any other object with its fields."""

    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp_ms(self) -> int: ...


def is_stale(arriving: AnySource | None, held: AnySource | None) -> bool:
    """Whether an event answers an older input than the one that is held for the same id.

    Within a partition the offsets decide, since the clocks of senders may differ. But a lower
    offset with a later time comes from a recreated topic. Across partitions, only times compare.
    An event from the same input is not stale: it comes from a rewind, and has the newer models.
    """
    if not arriving or not held:
        return False
    if (arriving.topic, arriving.partition) == (held.topic, held.partition):
        return arriving.offset < held.offset and arriving.timestamp_ms <= held.timestamp_ms
    return arriving.timestamp_ms < held.timestamp_ms
