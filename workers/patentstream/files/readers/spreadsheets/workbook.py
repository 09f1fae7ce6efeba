"""Reads an Excel workbook: every visible sheet that has a header."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from patentstream.errors import InvalidInputError
from patentstream.files.readers.records import Hints, Note, Records, UnrecognisedError
from patentstream.files.readers.spreadsheets.columns import NO_HEADER
from patentstream.files.readers.spreadsheets.rows import TableRow, read_table
from patentstream.overrides.openpyxl_sheets import open_xml

_MAX_COLUMNS = 500
_MAX_ROWS = 2**20  # Excel's own limit
# A formula whose result is an empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_CHUNK_BYTES = 2**20
_LONGEST_CELL_BYTES = 2**15


def read_workbook(stream: IO[bytes], name: str, hints: Hints) -> Records:
    with _reporting_damage():
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    has_table = False
    with closing(workbook):
        for sheet in workbook.worksheets:
            place = f"{name}, sheet {sheet.title}"
            if sheet.sheet_state != "visible":
                yield Note("passed over", place, "a hidden sheet")
                continue
            try:
                yield from read_table(_rows(sheet, place), hints)
                has_table = True
                if cell := _first_uncalculated(sheet):
                    yield Note(
                        "warning",
                        place,
                        f"has formulas without results, first in {cell}, which count as empty: "
                        "open and save it in a spreadsheet program",
                    )
            except UnrecognisedError as error:
                yield Note("passed over", place, str(error))
    if not has_table:
        raise UnrecognisedError(f"has no sheet of filings. {NO_HEADER}")


def _rows(sheet: Any, place: str) -> Iterator[TableRow]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    rows = sheet.iter_rows(values_only=True)
    for number in range(1, _MAX_ROWS + 1):
        with _reporting_damage():
            values = next(rows, None)
        if values is None:
            return
        yield TableRow(f"{place}, row {number}", list(map(_as_text, values[:_MAX_COLUMNS])))


def _first_uncalculated(sheet: Any) -> str | None:
    """Scripts write formulas without results, which openpyxl reports as empty cells."""
    with _reporting_damage(), open_xml(sheet) as source:
        window = b""
        while chunk := source.read(_CHUNK_BYTES):
            window = window[-_LONGEST_CELL_BYTES:] + chunk
            if b"<f" in window and (found := _UNCALCULATED.search(window)):
                return found[1].decode()
    return None


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n").strip()


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """openpyxl has no error of its own for a damaged file, and warns of styles that it ignores."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except OSError:
        raise
    except Exception as error:
        raise InvalidInputError(f"is a damaged workbook ({type(error).__name__})") from error
