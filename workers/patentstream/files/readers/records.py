"""The types that all readers share: the hints that they take, and the records that they yield."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from patentstream.errors import InvalidInputError
from patentstream_models.events.date_spellings import DateOrder as DateOrder
from patentstream_models.events.filing import Filing


@dataclass(frozen=True)
class Hints:
    """The user's answers to what cannot always be detected in a table or a plain text."""

    date_order: DateOrder | None = None
    encoding: str | None = None


class RawRecord(NamedTuple):
    """Filing JSON or its fields, not yet validated."""

    place: str
    """Where the record is, for messages: "a.csv, line 7"."""
    content: bytes | Mapping[str, Any]
    outcome: Callable[[], Mapping[str, Any] | None] | None = None
    """Reads the field `outcome` on demand, since that is slow and only training needs it."""

    def completed_for(self, kind: type[Filing]) -> RawRecord:
        if self.outcome and "outcome" in kind.model_fields and not isinstance(self.content, bytes):
            return RawRecord(self.place, {**self.content, "outcome": self.outcome()})
        return RawRecord(self.place, self.content)


@dataclass(frozen=True)
class Found[F: Filing]:
    place: str
    filing: F


@dataclass(frozen=True)
class Note:
    kind: Literal["failed", "passed over", "warning"]
    place: str
    reason: str
    retryable: bool = False
    """The operating system failed to deliver the file, so reading it again can help."""
    breaks_off: bool = False
    """An unknown part of the file is lost, and not just one bad record."""
    record: bytes | Mapping[str, Any] | None = field(default=None, repr=False)
    """The one record that failed, so that it can be kept, mended and read again."""

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


Records = Iterator[RawRecord | Note]


class UnrecognisedError(InvalidInputError):
    """The file is in none of the formats. In a folder or an archive, it may be passed over."""
