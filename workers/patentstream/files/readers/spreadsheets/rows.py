"""Turns the rows of a CSV file or of a worksheet into the fields of filings."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from patentstream.errors import InvalidInputError
from patentstream.files.readers.records import Hints, Note, RawRecord, Records, UnrecognisedError
from patentstream.files.readers.spreadsheets import cells
from patentstream.files.readers.spreadsheets.columns import (
    HEADER_WITHIN_ROWS,
    NO_HEADER,
    Column,
    columns_if_header,
    columns_of,
    find_header,
)
from patentstream.files.readers.spreadsheets.dates import TableDates
from patentstream.files.readers.text import NOT_UTF_8, has_undecoded_bytes, id_from_content
from patentstream_models.events import spellings
from patentstream_models.patents.document_number import parse_document_number, publication_id

_ID_FIELDS = ("id", "publication_number", "application_number", "docket")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_WORD = re.compile(r"(?<!\S)[^\W\d]{3,}(?!\S)")
_LISTS = (cells.people, spellings.names, spellings.symbols)


class TableRow(NamedTuple):
    place: str
    cells: list[str]
    """Each is stripped of the spaces around it."""
    fault: str = ""
    unended: bool = False
    """The file ends without a line break after it."""


def read_table(rows: Iterator[TableRow], hints: Hints, delimited: bool = False) -> Records:
    """In a `delimited` table, a cell beyond the header shows that the row's cells have shifted."""
    lead = list(islice(rows, HEADER_WITHIN_ROWS))
    index, columns = find_header(row.cells for row in lead)
    if not columns:
        raise UnrecognisedError(f"has no columns that are recognised. {NO_HEADER}")
    fields = {column.field for column in columns}
    for above, row in enumerate(lead[:index]):  # a narrower table can come first
        if len(fields & {column.field for column in columns_if_header(row.cells)}) > 1:
            index = above
            break
    header, dates = lead[index].cells, TableDates(hints.date_order)

    def header_of(row: TableRow) -> list[str]:
        nonlocal header
        if columns_if_header(row.cells):
            header = row.cells
        return header

    for names, body in groupby(chain(lead[index + 1 :], rows), header_of):
        yield from _read_body(body, names, dates, delimited)


def _read_body(
    rows: Iterator[TableRow], header: list[str], dates: TableDates, delimited: bool
) -> Records:
    table = _RowReader(header, columns_of(header), dates)
    for row in _once_dates_are_settled(rows, table):
        if row.fault:
            yield Note("failed", row.place, row.fault, breaks_off=row.unended)
        elif delimited and any(row.cells[len(header) :]):
            why = "has more cells than the header: is a text unquoted?"
            yield Note("failed", row.place, why, record=_as_csv(header, row.cells))
        elif any(row.cells):
            yield from table.read(row)


def _as_csv(*rows: list[str]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode(errors="surrogateescape")


def _once_dates_are_settled(rows: Iterator[TableRow], table: _RowReader) -> Iterator[TableRow]:
    """From the first ambiguous date on, rows wait on disk until all the table's dates are seen."""
    for row in rows:
        if table.learn_dates(row):
            yield from _held_back(chain([row], rows), table)
            return
        yield row


def _held_back(rows: Iterable[TableRow], table: _RowReader) -> Iterator[TableRow]:
    damage = None
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        try:
            for row in rows:
                table.learn_dates(row)
                print(json.dumps(row), file=waiting)
        except Exception as error:  # the rows before it are still of use
            damage = error
        waiting.seek(0)
        yield from (TableRow(*json.loads(line)) for line in waiting)
    if damage:
        raise damage


class _RowReader:
    def __init__(self, header: list[str], columns: list[Column], dates: TableDates) -> None:
        self._header = header
        self._columns = columns
        self._date_columns = [column for column in columns if not column.read]
        self._fields = {column.field for column in columns}
        self._dates = dates
        self._last_id = ""

    def learn_dates(self, row: TableRow) -> bool:
        """Whether the row has a date that depends on the order of day and month."""
        days = [cell for _, cell in _filled(row, self._date_columns)]
        for cell in days:
            self._dates.learn(cell)
        return any(map(self._dates.depends_on_order, days))

    def read(self, row: TableRow) -> Records:
        if self._is_remark(row):
            yield Note("passed over", row.place, "a heading or a remark")
            return
        fields: dict[str, Any] = {}
        unreadable: list[Column] = []
        try:
            for column, cell in self._joined(row):
                goes_on = column.one_of_many and isinstance(fields.get(column.field), list)
                if goes_on or column.field not in fields:
                    for warning in self._read_cell(column, cell, fields, row.place):
                        unreadable.append(column)
                        yield warning
            filing = self._as_filing(fields)
        except InvalidInputError as error:
            yield Note("failed", row.place, str(error), record=_as_csv(self._header, row.cells))
            return
        # Another column may have filled the field in the place of one that could not be read.
        if lost := [
            each.field for each in unreadable if each.one_of_many or each.field not in fields
        ]:
            filing["unreadable"] = [*filing.get("unreadable", ()), *lost]
        if row.unended and len(row.cells) < len(self._header):
            why = "ends before its last cells: is the file cut off?"
            yield Note("warning", row.place, why, breaks_off=True)
        if filing["id"] == self._last_id:
            why = "has the id of the row above. Rows are not joined: give each filing one row"
            yield Note("warning", row.place, why)
        self._last_id = filing["id"]
        yield RawRecord(row.place, filing)

    def _joined(self, row: TableRow) -> Iterator[tuple[Column, str]]:
        """A list can be spread over columns of one name: Inventor, Inventor."""
        for _, group in groupby(_filled(row, self._columns), lambda each: each[0].heading):
            alike = list(group)
            if alike[0][0].read in _LISTS:
                yield alike[0][0], ";".join(cell for _, cell in alike)
            else:
                yield from alike

    def _is_remark(self, row: TableRow) -> bool:
        """The header once more, a row of totals, or a lone note under the table."""
        if row.cells == self._header:
            return True
        first, *others = filter(None, row.cells)
        if _TOTAL.fullmatch(first) and not any(char.isalpha() for char in "".join(others)):
            return True
        if not others and first.startswith(("```", "~~~", "---", "===")):  # a fence or a rule
            return True
        is_prose = len(_WORD.findall(first)) > 1 or ": " in first
        is_number = parse_document_number(first).office
        in_text_column = any(
            column.field in ("title", "abstract", "claims")
            for column, _ in _filled(row, self._columns)
        )
        return not others and is_prose and not is_number and not in_text_column

    def _read_cell(
        self, column: Column, cell: str, fields: dict[str, Any], place: str
    ) -> Iterator[Note]:
        if has_undecoded_bytes(cell):
            raise InvalidInputError(f"{column.heading} {NOT_UTF_8}")
        if cells.is_formula_error(cell):
            yield Note("warning", place, f"{column.heading} is {cell}, and counts as unknown")
            return
        try:
            value = (column.read or self._dates.read)(cell)
            if column.one_of_many:
                fields.setdefault(column.field, []).append(value)
            else:
                is_count = column.field == "claims" and isinstance(value, int)
                fields.setdefault("num_claims" if is_count else column.field, value)
        except InvalidInputError as error:
            raise InvalidInputError(f"{column.heading} {error}") from None
        except ValueError as error:
            wanted = error if column.read else "a whole date"
            yield Note("warning", place, f"{column.heading} is not {wanted}, and counts as unknown")

    def _as_filing(self, fields: dict[str, Any]) -> dict[str, Any]:
        filing = {name: value for name, value in fields.items() if "." not in name}
        for name, value in fields.items():
            group, _, key = name.partition(".")
            if key:
                filing.setdefault(group, {})[key] = value
        filing["id"] = self._id(fields)
        number = parse_document_number(fields.get("publication_number", filing["id"]))
        filing["office"] = number.office or filing.get("office")
        filing["kind"] = filing.get("kind") or number.kind
        if "applicants" in filing and "num_applicants" not in self._fields:
            filing["num_applicants"] = len(filing["applicants"])
        # Lens has no column for the grant date. A US patent is published on that day.
        is_grant = filing.get("document_type", "").lower() == "granted patent"
        if is_grant and number.office == "US" and "publication_date" in filing:
            filing.setdefault("outcome", {}).setdefault("grant_date", filing["publication_date"])
        if "grant_date" in filing.get("outcome", {}):
            filing["outcome"].setdefault("status", "granted")
        return filing

    def _id(self, fields: dict[str, Any]) -> str:
        if self._fields.isdisjoint(_ID_FIELDS):
            if not fields:
                raise InvalidInputError("has nothing in the columns that are recognised")
            return id_from_content("row", json.dumps(fields, default=str, sort_keys=True))
        stated: str | None = next((fields[name] for name in _ID_FIELDS if name in fields), None)
        if not stated:
            raise InvalidInputError("has no id or number")
        if _ROUNDED.fullmatch(stated):
            raise InvalidInputError(
                f"the number {stated} lost its digits in a spreadsheet: format its column as text"
            )
        return publication_id(stated)


def _filled(row: TableRow, columns: list[Column]) -> Iterator[tuple[Column, str]]:
    for column in columns:
        if column.position < len(row.cells) and not spellings.is_blank(row.cells[column.position]):
            yield column, row.cells[column.position]
