"""The three formats."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, get_args

from patentstream.files.writers.sheets import Cell, Record, Sheet

Format = Literal["jsonl", "csv", "xlsx"]
FORMATS: tuple[Format, ...] = get_args(Format)

_SUFFIXES: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".xlsx": "xlsx",
}
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def format_of(path: Path) -> Format | None:
    return _SUFFIXES.get(path.suffix.lower())


@contextmanager
def writing(
    file: BinaryIO, as_format: Format, sheets: list[Sheet[Record]], warn: Callable[[str, str], None]
) -> Iterator[Callable[[Record], object]]:
    """Gives the function that writes one record. CSV has room for the first sheet only."""
    if as_format == "jsonl":
        yield lambda record: file.write(record.to_json() + b"\n")
    elif as_format == "csv":
        # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        table = csv.writer(text)
        try:
            table.writerow(sheets[0].columns)
            yield lambda record: table.writerows(map(_inert, row) for row in sheets[0].rows(record))
        finally:
            text.detach()
    else:
        from patentstream.files.writers.workbook import workbook  # slow to import

        with workbook(file, sheets, warn) as add:
            yield add


def _inert(cell: Cell) -> Cell:
    """CSV has no types. An apostrophe keeps a spreadsheet from running a text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_formula else cell
