"""The arithmetic of offsets, for any Kafka client: consumer lag, expiry and a recreated topic."""

from typing import NamedTuple


class OffsetRange(NamedTuple):
    """The offsets that a partition holds. A position is the next offset that a consumer reads."""

    start: int
    end: int
    """The offset that the next record will get."""

    def lag(self, position: int) -> int:
        """Expired records do not count, since they can never be read."""
        return max(0, self.end - max(self.start, position))

    def was_recreated_since(self, position: int) -> bool:
        """A position lies past the end only if the topic was recreated or has lost records."""
        return position > self.end
