"""The results of enriching a batch. This file imports no model, so a worker can use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from patentstream_models.events.enriched import EnrichedFiling

if TYPE_CHECKING:  # commands that only read files need no numpy
    from patentstream_models.columns.types import DoubleMatrix, Doubles


class Event(NamedTuple):
    """An enriched filing, ready to be published."""

    id: bytes
    event_id: bytes
    json: bytes

    def with_source(self, source: bytes) -> bytes:
        """Takes the JSON of a `Source`. It replaces the null with which every event ends."""
        return b"".join((memoryview(self.json)[: -len(b"null}")], source, b"}"))

    def read(self) -> EnrichedFiling:
        return EnrichedFiling.model_validate_json(self.json)


@dataclass(frozen=True)
class Rejection:
    """Why an input gives no enriched event. The reason never quotes the filing's text."""

    reason: str


class Enriched(NamedTuple):
    results: list[Event | Rejection]
    """One for each input, in order."""
    readings: DoubleMatrix
    """A row for each input, and a column for each of `drift.bins.COLUMNS`. NaN is no reading."""
    versions: dict[str, str]
    """Of the models that answered, by name."""
    reference_shares: Doubles | None = None
    """Those versions' drift references, where a server answered. See `drift.reference`."""
    ignored_fields: Sequence[bytes] = ()
    """For each input that came as raw bytes, its `ignored_fields.report`."""
