"""Reads CSV, with commas, semicolons, tabs or bars between its cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from patentstream.files.readers.records import Hints, Records
from patentstream.files.readers.spreadsheets.columns import find_header
from patentstream.files.readers.spreadsheets.rows import TableRow, read_table
from patentstream_models.limits import MAX_EVENT_BYTES
from patentstream_models.text.invisible import BYTE_ORDER_MARK

_DELIMITERS = ",;\t|"
# The apostrophe that keeps a text from being a formula, and a joined file's byte-order mark.
_NOT_TEXT = re.compile(rf"'\s*[-=+@]|{BYTE_ORDER_MARK}")


def find_delimiter(lead: Sequence[str]) -> tuple[str, int]:
    """The delimiter that gives a header the most recognised columns, and their number."""
    known = {
        each: len(find_header(row.cells for row in _rows(lead, each, ""))[1])
        for each in _DELIMITERS
    }
    return max(known.items(), key=lambda each: each[1])


def read_delimited(lines: Iterable[str], delimiter: str, name: str, hints: Hints) -> Records:
    return read_table(_rows(lines, delimiter, name), hints, delimited=True)


class _Lines:
    """Lines that can be put back, since a stray quotation mark swallows the rows after it."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._source = iter(lines)
        self._again: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        self.taken.append(self._again.popleft() if self._again else next(self._source))
        return self.taken[-1]

    def put_back_all_but_the_first(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def _text(cell: str) -> str:
    return (cell[1:] if _NOT_TEXT.match(cell) else cell).strip()


def _rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[TableRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_EVENT_BYTES))  # claims outgrow the default
    source, number = _Lines(lines), 1
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"{name}, line {number}"
        try:
            cells = [_text(cell) for cell in next(reader)]
            yield TableRow(place, cells, unended=not source.taken[-1].endswith("\n"))
        except StopIteration:
            return
        except csv.Error as error:
            unended = "end of data" in str(error) and not source.taken[-1].endswith("\n")
            source.put_back_all_but_the_first()
            cause = "a cell past the limit" if "limit" in str(error) else "a stray quotation mark"
            yield TableRow(place, [], f"has {cause}", unended)
        number += len(source.taken)
        source.taken.clear()
