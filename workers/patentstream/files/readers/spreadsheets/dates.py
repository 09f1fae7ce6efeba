"""Reads dates as spreadsheets spell them. A table's other dates decide what 01/02/2024 means."""

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import get_args

from patentstream.errors import InvalidInputError
from patentstream_models.events.date_spellings import (
    SPREADSHEET_DAY_ZERO,
    DateOrder,
    by_order,
    checked,
    possible_days,
    unordered_date,
    without_time,
)

_SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?")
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
        if self._stated == "ymd" and (year := _YEAR_FIRST.match(without_time(cell))):
            cell = f"{_full_year(year[1])}{cell[2:]}"
        if serial := _SERIAL.fullmatch(cell):  # a date in a cell that lost its format
            return checked(SPREADSHEET_DAY_ZERO + timedelta(int(serial[1])))
        if not (readings := _by_order(cell)):
            return unordered_date(cell, _full_year)
        days = possible_days(cell, readings, {self._stated} if self._stated else self._possible)
        if len(days) > 1:
            why = "does not show which" if self._possible else "mixes the orders"
            raise InvalidInputError(
                f"{cell} is ambiguous: it can be {' or '.join(map(str, sorted(days)))}, and the "
                f"table {why}. Give --date-order {' or '.join(readings)}"
            )
        return checked(days.pop())


@lru_cache(maxsize=2**14)
def _by_order(cell: str) -> dict[DateOrder, date]:
    return by_order(cell, _full_year)


def _full_year(digits: str) -> int:
    """A patent's dates lie in the past, or just ahead."""
    if len(digits) != 2:
        return int(digits)
    return int(digits) + (2000 if 2000 + int(digits) <= date.today().year + 2 else 1900)
