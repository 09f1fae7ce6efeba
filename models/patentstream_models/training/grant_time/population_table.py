"""Reads a user's CSV tables of median pendency, which update the model's population levels."""

import csv
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from patentstream_models.errors import TrainingDataError
from patentstream_models.grant_time.population import (
    SECTORS,
    Levels,
    levels_of_sectors,
    with_yearly_medians,
)

log = logging.getLogger(__name__)

_MEDIAN = "median_lag_days"
_BY_YEAR = ("year", _MEDIAN)
_BY_SECTOR = ("period", "sector", _MEDIAN, "count")
# Wide, but narrow enough to catch months, or 1.029 where a thousand is meant.
_RANGES = {"year": (1790, 2199), "period": (1790, 2199), _MEDIAN: (100, 5_000), "count": (1, 1e9)}
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[\s,'\u2019](?=\d{3}(?!\d))")
_SECTOR_NAMED = {sector.lower(): sector for sector in SECTORS}


def updated_levels(levels: Levels, paths: Sequence[Path]) -> Levels:
    """A table by sector replaces the levels. A table by year then sets the years that it has."""
    tables = sorted(map(_CsvTable, paths), key=lambda table: table.columns == _BY_YEAR)
    for table in tables:
        if table.columns == _BY_YEAR:
            levels = with_yearly_medians(levels, table.by_year())
        else:
            levels = levels_of_sectors(table.by_sector())
    return levels


class _CsvTable:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.columns, self._rows = self._below_header(self._lines())
        if not self._rows:
            raise TrainingDataError(f"{path} has a header and no rows")

    def by_year(self) -> dict[int, float]:
        lines = self._line_by_key(lambda line: int(self._number(line, "year")))
        return {year: self._number(line, _MEDIAN) for year, line in lines.items()}

    def by_sector(self) -> dict[tuple[str, int], tuple[float, float]]:
        lines = self._line_by_key(lambda at: (self._sector(at), int(self._number(at, "period"))))
        return {
            key: (self._number(line, _MEDIAN), self._number(line, "count"))
            for key, line in lines.items()
        }

    def _lines(self) -> list[str]:
        content = self._path.read_bytes()
        # Spreadsheets save "Unicode text" as UTF-16. Every cell that is read is ASCII.
        encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return content.decode(encoding, errors="replace").splitlines()

    def _below_header(self, lines: list[str]) -> tuple[tuple[str, ...], dict[int, dict[str, str]]]:
        """Which kind of table it is, and its rows by line number. A title may stand above it."""
        for above, line in enumerate(lines):
            for delimiter in ",;\t|":
                header = ["_".join(cell.lower().split()) for cell in _cells(line, delimiter)]
                columns = _BY_SECTOR if "sector" in header else _BY_YEAR
                if set(columns) <= set(header):
                    return columns, {
                        number: dict(zip(header, cells, strict=False))
                        for number, text in enumerate(lines[above + 1 :], start=above + 2)
                        if any(cells := _cells(text, delimiter))
                    }
        raise TrainingDataError(
            f"{self._path} should be a CSV with the columns {', '.join(_BY_YEAR)}, "
            f"or with {', '.join(_BY_SECTOR)}"
        )

    def _number(self, line: int, column: str) -> float:
        text = self._rows[line].get(column, "")
        low, high = _RANGES[column]
        with suppress(ValueError):
            number = float(_THOUSANDS_SEPARATOR.sub("", text).replace(",", "."))
            if low <= number <= high:
                return number
        raise self._error(line, f"{column} should be positive, {low} to {high:.0f}, not {text!r}")

    def _sector(self, line: int) -> str:
        text = self._rows[line].get("sector", "")
        sector = _SECTOR_NAMED.get(" ".join(text.lower().split()))
        if not sector:
            log.warning(
                "%s, line %d: %r is none of %s, so it counts only towards the overall level",
                *(self._path, line, text, ", ".join(SECTORS)),
            )
        return sector or text

    def _line_by_key[Key](self, key_of: Callable[[int], Key]) -> dict[Key, int]:
        lines: dict[Key, int] = {}
        for line in self._rows:
            if (first := lines.setdefault(key_of(line), line)) != line:
                raise self._error(line, f"repeats line {first}")
        return lines

    def _error(self, line: int, fault: str) -> TrainingDataError:
        return TrainingDataError(f"{self._path}, line {line}: {fault}")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
    except csv.Error:  # a line of some other kind of file
        return [line]
