"""An Excel workbook, written row by row in bounded memory."""

from collections import Counter
from collections.abc import Callable
from typing import Any, BinaryIO, Generic

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from patentstream.writers.sheets import Cell, Record, Sheet

# Excel's limits. It counts characters in UTF-16.
MAX_ROWS = 2**20 - 1
_MAX_CELL_CHARS = 32_767
_WIDE_COLUMNS = ("title", "abstract", "claims", "text", "subclass_label", "key_words", "warnings")
_NOT_XML = str.maketrans("\ufffe\uffff", "  ")


class Workbook(Generic[Record]):
    def __init__(self, sheets: list[Sheet[Record]], warn: Callable[[str, str], None]) -> None:
        self._sheets: list[Sheet[Record]] = sheets
        self._warn = warn
        self._book = openpyxl.Workbook(write_only=True)
        self._counts: Counter[str] = Counter()
        self._pages = {sheet.name: self._new_page(sheet.name, sheet.columns) for sheet in sheets}

    def add(self, record: Record) -> None:
        for sheet in self._sheets:
            for row in sheet.rows(record):
                full_pages, on_last = divmod(self._counts[sheet.name], MAX_ROWS)
                if full_pages and not on_last:
                    title = f"{sheet.name} {full_pages + 1}"
                    self._pages[sheet.name] = self._new_page(title, sheet.columns)
                page = self._pages[sheet.name]
                page.append([self._cell(page, value, record.id) for value in row])
                self._counts[sheet.name] += 1

    def save(self, file: BinaryIO) -> None:
        self._book.save(file)

    def _new_page(self, title: str, columns: list[str]) -> Any:
        page = self._book.create_sheet(title)
        page.freeze_panes = "B2"
        header = [WriteOnlyCell(page, name) for name in columns]
        for number, (name, cell) in enumerate(zip(columns, header, strict=True), 1):
            cell.font = Font(bold=True)
            width = 50 if name in _WIDE_COLUMNS else max(19, len(name) + 2)
            page.column_dimensions[get_column_letter(number)].width = width
        page.append(header)
        return page

    def _cell(self, page: Any, value: Cell, place: str) -> object:
        if not isinstance(value, str):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(" ", value).translate(_NOT_XML)
        if len(units := text.encode("utf-16-le")) > 2 * _MAX_CELL_CHARS:
            self._warn(place, f"a text is cut to the {_MAX_CELL_CHARS:,} characters of a cell")
            text = units[: 2 * (_MAX_CELL_CHARS - 1)].decode("utf-16-le", "ignore") + "…"
        if not text.startswith(("=", "#")):
            return text
        cell = WriteOnlyCell(page, text)
        cell.data_type = "s"  # openpyxl took it for a formula or an error value
        cell.quotePrefix = True  # and so would Excel, once the cell is edited
        return cell
