"""The export formats, and the function that writes each."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, assert_never, get_args

from patentstream.files.writers.sheets import Cell, Exportable, Sheet, Warn

Format = Literal["jsonl", "csv", "xlsx"]
"""Each name is also the file ending that selects the format."""
FORMATS: tuple[Format, ...] = get_args(Format)

_ENDINGS: dict[str, Format] = {f".{name}": name for name in FORMATS}
_ENDINGS |= {".json": "jsonl", ".ndjson": "jsonl"}
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def format_of(path: Path) -> Format | None:
    return _ENDINGS.get(path.suffix.lower())


@contextmanager
def writing[Exported: Exportable](
    file: BinaryIO, as_format: Format, sheets: list[Sheet[Exported]], warn: Warn
) -> Iterator[Callable[[Exported], object]]:
    """Yields the function that writes one record. `file` need not be seekable."""
    if as_format == "jsonl":
        yield lambda record: file.write(record.to_json() + b"\n")
    elif as_format == "csv":
        # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        table, sheet = csv.writer(text), sheets[0]  # CSV has room for one sheet only
        try:
            table.writerow(sheet.columns)
            yield lambda record: table.writerows(map(_csv_cell, row) for row in sheet.rows(record))
        finally:
            text.detach()
    elif as_format == "xlsx":
        from patentstream.files.writers.xlsx import writing_xlsx  # slow to import

        with writing_xlsx(file, sheets, warn) as write:
            yield write
    else:
        assert_never(as_format)


def _csv_cell(cell: Cell) -> Cell:
    """Prevents CSV injection: an apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_formula else cell
