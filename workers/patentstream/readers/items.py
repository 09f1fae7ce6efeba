"""What reading a file yields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple

from patentstream.pipeline import F


class RawRecord(NamedTuple):
    """Filing JSON or its fields, not yet validated."""

    place: str
    content: bytes | Mapping[str, Any]


@dataclass(frozen=True)
class Found(Generic[F]):
    place: str
    filing: F


@dataclass(frozen=True)
class Note:
    kind: Literal["failed", "passed over", "warning"]
    place: str
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"
