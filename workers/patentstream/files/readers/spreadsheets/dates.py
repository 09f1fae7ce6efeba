"""Reads dates as spreadsheets spell them. A table's other dates decide what 01/02/2024 means."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import get_args

from dateutil import parser

from patentstream.errors import InvalidInputError
from patentstream.files.readers.records import DateOrder
from patentstream_models.events.filing import read_day

_TIME = re.compile(r"[T, ]+\d{1,2}:\d\d.*$")
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?[-/. ] ?(\d{1,4})\.?")
_SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?")
_SERIAL_ZERO = date(1899, 12, 30)
_MAX_CHARS = 60
_YEAR_FIRST = re.compile(r"(\d\d)(?=[-/. ]+(?:\d\d?|[A-Za-z]+)[-/. ]+\d\d?\.?$)")


class TableDates:
    """Before reading a date that `depends_on_order`, pass all of the table's dates to `learn`."""

    def __init__(self, stated: DateOrder | None) -> None:
        self._stated = stated
        self._possible: set[DateOrder] = set(get_args(DateOrder))

    def learn(self, cell: str) -> None:
        if readings := _by_order(cell):
            self._possible &= readings.keys()

    def depends_on_order(self, cell: str) -> bool:
        return not self._stated and len(set(_by_order(cell).values())) > 1

    def read(self, cell: str) -> date:
        """Raises ValueError if the cell is not a date, and InvalidInputError if it is ambiguous."""
        day = self._read(cell)
        # A spreadsheet shows day zero for a formula that points at an empty cell.
        if 0 <= (day - _SERIAL_ZERO).days <= 1:
            raise ValueError
        return day

    def _read(self, cell: str) -> date:
        if self._stated == "ymd" and (year := _YEAR_FIRST.match(_TIME.sub("", cell[:_MAX_CHARS]))):
            cell = f"{_full_year(year[1])}{cell[2:]}"
        if not (readings := _by_order(cell)):
            return read_day(_unambiguous_date(cell))
        orders = {self._stated} if self._stated else self._possible
        # Nobody puts the month first between dots, unless this table shows otherwise.
        if "dmy" in orders and "." in cell[:3]:
            orders = {"dmy"}
        days = {day for order, day in readings.items() if order in orders} or {*readings.values()}
        if len(days) > 1:
            why = "does not show which" if self._possible else "mixes the orders"
            raise InvalidInputError(
                f"{cell} is ambiguous: it can be {' or '.join(map(str, sorted(days)))}, and the "
                f"table {why}. Give --date-order {' or '.join(readings)}"
            )
        return read_day(days.pop())


@lru_cache(maxsize=2**14)
def _by_order(cell: str) -> dict[DateOrder, date]:
    """What a date of three numbers means in each order. Empty if it starts with a full year."""
    match = _NUMERIC.fullmatch(_TIME.sub("", cell[:_MAX_CHARS]))
    if not match or len(match[1]) > 2:
        return {}
    first, separator, second, third = match.groups()
    parts: dict[DateOrder, tuple[str, str, str]] = {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
    }
    if separator == "-" and len(third) == 2:
        parts["ymd"] = (first, second, third)
    readings = {}
    for order, (year, month, day) in parts.items():
        with suppress(ValueError):
            readings[order] = date(_full_year(year), int(month), int(day))
    return readings


def _full_year(digits: str) -> int:
    """A patent's dates lie in the past, or just ahead."""
    if len(digits) != 2:
        return int(digits)
    return int(digits) + (2000 if 2000 + int(digits) <= date.today().year + 2 else 1900)


def _unambiguous_date(cell: str) -> date:
    with suppress(ValueError):
        return date.fromisoformat(cell)
    if serial := _SERIAL.fullmatch(cell):  # a date in a cell that lost its format
        return _SERIAL_ZERO + timedelta(int(serial[1]))
    text = _TIME.sub("", cell[:_MAX_CHARS])
    if numeric := _NUMERIC.fullmatch(text):
        return date(int(numeric[1]), int(numeric[3]), int(numeric[4]))
    if not re.search(r"[A-Za-z]{3}|^\d{8}$", text):
        raise ValueError
    # dateutil fills in what is missing. Two defaults show whether it had to.
    try:
        day, again = (
            parser.parse(text, default=default, dayfirst=not text.isdigit()).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except OverflowError:
        raise ValueError from None
    if day != again:
        raise ValueError
    return day if str(day.year) in text else day.replace(year=_full_year(f"{day:%y}"))
