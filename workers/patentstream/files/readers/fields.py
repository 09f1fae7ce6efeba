"""Values that several offices' formats have in common."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from patentstream.files.readers.items import Note
from patentstream_models.events.filing import read_day
from patentstream_models.patents.document_number import parse_document_number

_SYMBOL = re.compile(r"([A-HY])\s?(\d\d)\s?([A-Z])(?:\s*0*(\d+)\s*/\s*(\d+))?(?![A-Za-z])")
_ENDS_IN_KIND = re.compile(r"\d[\s_-]*[A-Za-z]\d?$")
_PADDING_ZEROS = re.compile(r"^(\D*)0+")


class Dates:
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


def symbols_in(texts: Iterable[str]) -> list[str] | None:
    """CPC or IPC symbols, in order and each once, however padded: A41D001/06, H01M  50/46."""
    symbols = (
        section + number + letter + (f"{group}/{subgroup}" if group else "")
        for text in texts
        for section, number, letter, group, subgroup in _SYMBOL.findall(text)
    )
    return list(dict.fromkeys(symbols)) or None


def publication_id(stated: str) -> str:
    """US-9833479-B2 and US 09833479 B2 get the id that the office's XML gives that patent."""
    office = parse_document_number(stated).office
    if not office or not _ENDS_IN_KIND.search(stated):
        return stated
    number = re.sub(r"[\W_]", "", stated).upper()
    return us_number(number) if office == "US" else number


def us_number(padded: str) -> str:
    """As it is printed and searched for: 06857133 is 6857133, and D0701016 is D701016."""
    return _PADDING_ZEROS.sub(r"\1", padded)
