"""An Excel workbook, written row by row into a file that need not be seekable.

openpyxl and XlsxWriter give no byte before the last row, for which a large download would wait
longer than a proxy does.
"""

import gzip
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from typing import IO, BinaryIO, Generic, cast
from xml.sax.saxutils import escape

from patentstream.files.writers import workbook_parts as parts
from patentstream.files.writers.sheets import Cell, Record, Sheet

# Excel's limits. It counts characters in UTF-16.
MAX_ROWS = 2**20 - 1
_MAX_CELL_CHARS = 32_767
# Past 2 GiB a ZIP member needs ZIP64, which has to be chosen before its first byte.
_MAX_PAGE_BYTES = 2**31 - 2**27
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Spreadsheets read _x0041_ as the letter A, unless its first underscore is written that way too.
_STARTS_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_DAY_ZERO, _FIRST_DAY = date(1899, 12, 30), date(1900, 3, 1)

Warn = Callable[[str, str], None]


@contextmanager
def workbook(
    file: BinaryIO, sheets: list[Sheet[Record]], warn: Warn
) -> Iterator[Callable[[Record], None]]:
    """A ZIP file takes one member at a time, so only the first sheet goes straight into it."""
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
        ExitStack() as stack,
    ):
        spools: dict[str, IO[bytes]] = {}

        def member(title: str) -> IO[bytes]:
            return archive.open(parts.page_path(title), "w")

        def spooled(title: str) -> IO[bytes]:
            spools[title] = stack.enter_context(tempfile.TemporaryFile())
            return cast(IO[bytes], gzip.open(spools[title], "wb", compresslevel=1))

        tables: list[_Table[Record]] = [
            _Table(sheet, spooled if at else member, warn) for at, sheet in enumerate(sheets)
        ]
        for table in tables:
            stack.enter_context(table.closing)

        def add(record: Record) -> None:
            for table in tables:
                table.add(record)

        yield add
        for table in tables:
            table.end_page()
        for title, spool in spools.items():
            spool.seek(0)
            with member(title) as page, gzip.open(spool, "rb") as rows:
                shutil.copyfileobj(rows, page)
        for path, xml in parts.index([title for t in tables for title in t.titles]).items():
            archive.writestr(path, xml)


class _Table(Generic[Record]):
    """A sheet's rows, on as many pages as they need."""

    def __init__(
        self,
        sheet: Sheet[Record],
        open_page: Callable[[str], IO[bytes]],
        warn: Warn,
    ) -> None:
        self.titles: list[str] = []
        self.closing = ExitStack()
        self._sheet: Sheet[Record] = sheet
        self._open_page = open_page
        self._warn = warn
        self._letters = [parts.column_letters(at) for at in range(len(sheet.columns))]
        self._start_page()

    def add(self, record: Record) -> None:
        for row in self._sheet.rows(record):
            if self._rows > MAX_ROWS or self._bytes > _MAX_PAGE_BYTES:
                self.end_page()
                self._start_page()
            self._write_row([self._cell(value, record.id) for value in row])

    def end_page(self) -> None:
        self._page.write(parts.PAGE_END.encode())
        self.closing.close()

    def _start_page(self) -> None:
        number = f" {len(self.titles) + 1}" if self.titles else ""
        self.titles.append(self._sheet.name + number)
        self._page = self.closing.enter_context(self._open_page(self.titles[-1]))
        self._rows = self._bytes = 0
        self._page.write(parts.page_start(self._sheet.columns).encode())
        self._write_row([_text(name, parts.BOLD) for name in self._sheet.columns])

    def _write_row(self, cells: list[str | None]) -> None:
        self._rows += 1
        placed = zip(self._letters, cells, strict=True)
        xml = "".join(f'<c r="{letter}{self._rows}"{cell}</c>' for letter, cell in placed if cell)
        self._bytes += self._page.write(f'<row r="{self._rows}">{xml}</row>'.encode())

    def _cell(self, value: Cell, place: str) -> str | None:
        """The XML of a cell from after its address to before its end tag."""
        if value is None:
            return None
        if isinstance(value, bool):
            return f' t="b"><v>{value:d}</v>'
        if isinstance(value, date) and value >= _FIRST_DAY:
            return f' s="{parts.DATE}"><v>{(value - _DAY_ZERO).days}</v>'
        if isinstance(value, int | float):
            return f"><v>{value}</v>"
        text = _NOT_XML.sub(" ", str(value))
        if len(units := text.encode("utf-16-le")) > 2 * _MAX_CELL_CHARS:
            self._warn(place, f"a text is cut to the {_MAX_CELL_CHARS:,} characters of a cell")
            text = units[: 2 * (_MAX_CELL_CHARS - 1)].decode("utf-16-le", "ignore") + "…"
        # Excel would take such a text for a formula or an error value, once the cell is edited.
        return _text(text, parts.QUOTED if text.startswith(tuple("=+-@#")) else parts.PLAIN)


def _text(text: str, style: int) -> str:
    escaped = escape(_STARTS_AN_ESCAPE.sub("_x005F_", text), {"\r": "&#13;"})
    return f' s="{style}" t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is>'
