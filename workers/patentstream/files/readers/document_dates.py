"""Reads the dates of one document from a patent office, and warns of those that are invalid."""

from collections.abc import Iterable, Iterator
from datetime import date

from patentstream.files.readers.records import Note
from patentstream_models.events.filing import read_day


class DocumentDates:
    """A bad date is noted and left out, since the rest of the document is still of use."""

    def __init__(self) -> None:
        self._unreadable: list[str] = []

    def earliest(self, field: str, texts: Iterable[object]) -> date | None:
        found = []
        for text in filter(None, texts):
            try:
                found.append(read_day(text))
            except ValueError:
                self._unreadable.append(field)
        return min(found, default=None)

    def warnings(self, place: str) -> Iterator[Note]:
        for field in dict.fromkeys(self._unreadable):
            yield Note("warning", place, f"{field} is not a date, and counts as unknown")
