"""Streams an Excel workbook: openpyxl makes it with its header rows, and the rows are spliced in.

Left to write the rows too, openpyxl and XlsxWriter send no byte before the last one, and keep them
all on disk uncompressed. A large download would outlast a proxy's timeout and fill a pod's /tmp.
"""

import gzip
import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from typing import IO, BinaryIO, cast
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from patentstream.files.writers.sheets import Cell, Exportable, Sheet, Warn

# Excel's limits. It counts characters in UTF-16.
MAX_ROWS = 2**20 - 1
_MAX_CELL_CHARS = 32_767
# Past 2 GiB a ZIP member needs ZIP64, which has to be chosen before its first byte.
_MAX_WORKSHEET_BYTES = 2**31 - 2**27
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Spreadsheets read _x0041_ as the letter A, unless its first underscore is written that way too.
_STARTS_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_DAY_ZERO, _FIRST_DAY = date(1899, 12, 30), date(1900, 3, 1)
_WIDE_COLUMNS = ("title", "abstract", "claims", "text", "subclass_label", "key_words", "warnings")
_WORKSHEET_PATH = "xl/worksheets/sheet{}.xml"
_END_OF_ROWS = b"</sheetData>"


@contextmanager
def writing_xlsx[Exported: Exportable](
    file: BinaryIO, sheets: list[Sheet[Exported]], warn: Warn
) -> Iterator[Callable[[Exported], None]]:
    """A ZIP file takes one member at a time, so all sheets but the first wait on disk, gzipped."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive, ExitStack() as stack:
        spools: dict[str, IO[bytes]] = {}

        def member(_title: str) -> IO[bytes]:
            return archive.open(_WORKSHEET_PATH.format(len(archive.namelist()) + 1), "w")

        def spooled(title: str) -> IO[bytes]:
            spools[title] = stack.enter_context(tempfile.TemporaryFile())
            return cast(IO[bytes], gzip.open(spools[title], "wb", compresslevel=1))

        writers: list[_SheetWriter[Exported]] = [
            _SheetWriter(sheet, spooled if at else member, warn) for at, sheet in enumerate(sheets)
        ]
        for writer in writers:
            stack.enter_context(writer.closing)

        def write(record: Exported) -> None:
            for writer in writers:
                writer.add(record)

        yield write
        for writer in writers:
            writer.end_worksheet()
        headers = {title: writer.sheet.columns for writer in writers for title in writer.titles}
        for title in filter(spools.__contains__, headers):
            spools[title].seek(0)
            with member(title) as worksheet, gzip.open(spools[title], "rb") as rows:
                shutil.copyfileobj(rows, worksheet)
        template, _ = _template(headers)
        for path in template.namelist():
            if path not in archive.namelist():
                archive.writestr(path, template.read(path))


def _template(headers: dict[str, list[str]]) -> tuple[ZipFile, dict[str, int]]:
    """A workbook with these titles and only their header rows, and the ids of its cell styles."""
    book = openpyxl.Workbook(write_only=True)
    worksheets = [book.create_sheet(title) for title in headers]
    day, quoted = WriteOnlyCell(worksheets[0]), WriteOnlyCell(worksheets[0])
    day.number_format, quoted.quotePrefix = "yyyy-mm-dd", True
    styles = {"date": day.style_id, "quoted": quoted.style_id}
    for worksheet, names in zip(worksheets, headers.values(), strict=True):
        worksheet.freeze_panes = "B2"
        cells = [WriteOnlyCell(worksheet, name) for name in names]
        for number, (name, cell) in enumerate(zip(names, cells, strict=True), 1):
            width = 50 if name in _WIDE_COLUMNS else max(19, len(name) + 2)
            worksheet.column_dimensions[get_column_letter(number)].width = width
            cell.font = Font(name="Calibri", size=11, bold=True)
        worksheet.append(cells)
    book.save(saved := io.BytesIO())
    return ZipFile(saved), styles


class _SheetWriter[Exported: Exportable]:
    """Writes a sheet's rows, on as many worksheets as they need: "Claims", "Claims 2" and so on."""

    def __init__(
        self, sheet: Sheet[Exported], open_worksheet: Callable[[str], IO[bytes]], warn: Warn
    ) -> None:
        self.sheet: Sheet[Exported] = sheet
        self.titles: list[str] = []
        self.closing = ExitStack()
        self._open_worksheet = open_worksheet
        self._warn = warn
        self._letters = [get_column_letter(at + 1) for at in range(len(sheet.columns))]
        template, self._styles = _template({sheet.name: sheet.columns})
        self._head, self._tail = template.read(_WORKSHEET_PATH.format(1)).split(_END_OF_ROWS)
        self._start_worksheet()

    def add(self, record: Exported) -> None:
        for row in self.sheet.rows(record):
            if self._rows > MAX_ROWS or self._bytes > _MAX_WORKSHEET_BYTES:
                self.end_worksheet()
                self._start_worksheet()
            self._rows += 1
            cells = "".join(
                f'<c r="{letter}{self._rows}"{self._cell(value, record.id)}</c>'
                for letter, value in zip(self._letters, row, strict=True)
                if value is not None
            )
            self._bytes += self._worksheet.write(f'<row r="{self._rows}">{cells}</row>'.encode())

    def end_worksheet(self) -> None:
        self._worksheet.write(_END_OF_ROWS + self._tail)
        self.closing.close()

    def _start_worksheet(self) -> None:
        self.titles.append(self.sheet.name + (f" {len(self.titles) + 1}" if self.titles else ""))
        self._worksheet = self.closing.enter_context(self._open_worksheet(self.titles[-1]))
        self._rows, self._bytes = 1, self._worksheet.write(self._head)

    def _cell(self, value: Cell, place: str) -> str:
        """The XML of a cell, from after its address to before its end tag."""
        if isinstance(value, bool):
            return f' t="b"><v>{value:d}</v>'
        if isinstance(value, date) and value >= _FIRST_DAY:
            return f' s="{self._styles["date"]}"><v>{(value - _DAY_ZERO).days}</v>'
        if isinstance(value, int | float):
            return f"><v>{value}</v>"
        text = _NOT_XML.sub(" ", str(value))
        if len(units := text.encode("utf-16-le")) > 2 * _MAX_CELL_CHARS:
            self._warn(place, f"a text is cut to the {_MAX_CELL_CHARS:,} characters of a cell")
            text = units[: 2 * (_MAX_CELL_CHARS - 1)].decode("utf-16-le", "ignore") + "…"
        # Excel would take such a text for a formula or an error value, once the cell is edited.
        style = self._styles["quoted"] if text.startswith(tuple("=+-@#")) else 0
        escaped = escape(_STARTS_AN_ESCAPE.sub("_x005F_", text), {"\r": "&#13;"})
        return f' s="{style}" t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is>'
