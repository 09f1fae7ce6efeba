"""Decides which of two records for one id is the newer."""

from typing import NamedTuple

from patentstream_models.events.source import AnySource, is_stale


class Input(NamedTuple):
    """A `Source` as a tuple, which is cheap to compare and to store."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int


def input_of(source: AnySource | None) -> Input | None:
    if source is None:
        return None
    return Input(source.topic, source.partition, source.offset, source.timestamp_ms)


class Version(NamedTuple):
    """Where an event or a tombstone lay in the enriched topic, and the input that it answers."""

    time_ms: int
    lane: str
    source: Input | None

    def supersedes(self, other: Version) -> bool:
        if self.source and other.source and self.source != other.source:
            return not is_stale(self.source, other.source)
        # These answer one input, or one does not say which, so the later publication wins.
        return self.lane == other.lane or self.time_ms >= other.time_ms
