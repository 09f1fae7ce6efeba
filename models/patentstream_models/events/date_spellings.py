"""Reads dates as people write them, in a table's cell or in an event's field."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime
from typing import Literal, get_args

from patentstream_models.events.filing import read_day

DateOrder = Literal["dmy", "mdy", "ymd"]
FullYear = Callable[[str], int]
"""The year that some digits stand for. It raises ValueError where that is not known."""

SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_TIME = re.compile(r"[T, ]+\d{1,2}:\d\d.*$")
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?[-/. ] ?(\d{1,4})\.?")
_MAX_CHARS = 60


def plain_date(text: str) -> date:
    """The day that a text means by itself. Raises ValueError if it means none, or several."""
    if not (readings := by_order(text, _four_digit_year)):
        return unordered_date(text, _four_digit_year)
    [day] = possible_days(text, readings, get_args(DateOrder))
    return checked(day)


def without_time(text: str) -> str:
    return _TIME.sub("", text[:_MAX_CHARS])


def _numbers(text: str) -> tuple[str, ...]:
    match = _NUMERIC.fullmatch(without_time(text))
    return match.groups() if match else ()


def by_order(text: str, full_year: FullYear) -> dict[DateOrder, date]:
    """What a date of three numbers means in each order. Empty if it starts with a full year."""
    if not (numbers := _numbers(text)) or len(numbers[0]) > 2:
        return {}
    first, separator, second, third = numbers
    parts: dict[DateOrder, tuple[str, str, str]] = {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
    }
    if separator == "-" and len(third) == 2:
        parts["ymd"] = (first, second, third)
    readings = {}
    for order, (year, month, day) in parts.items():
        with suppress(ValueError):
            readings[order] = date(full_year(year), int(month), int(day))
    return readings


def possible_days(
    text: str, readings: dict[DateOrder, date], orders: Collection[DateOrder]
) -> set[date]:
    """The readings in one of these orders, or all of them if there is none."""
    # Nobody puts the month first between dots, unless the orders show otherwise.
    if "dmy" in orders and "." in text[:3]:
        orders = {"dmy"}
    return {day for order, day in readings.items() if order in orders} or {*readings.values()}


def unordered_date(text: str, full_year: FullYear) -> date:
    """A date that starts with its year or names its month, and so needs no order."""
    try:
        day = read_day(text)
    except ValueError:
        if numbers := _numbers(text):
            day = date(int(numbers[0]), int(numbers[2]), int(numbers[3]))
        else:
            day = _worded_date(without_time(text), full_year)
    return checked(day)


def checked(day: date) -> date:
    # A spreadsheet shows day zero for a formula that points at an empty cell.
    if 0 <= (day - SPREADSHEET_DAY_ZERO).days <= 1:
        raise ValueError
    return read_day(day)


def _worded_date(text: str, full_year: FullYear) -> date:
    if not re.search(r"[A-Za-z]{3}|^\d{8}$", text):
        raise ValueError
    from dateutil import parser  # slow to import

    # dateutil fills in what is missing. Two defaults show whether it had to.
    try:
        day, again = (
            parser.parse(text, default=default, dayfirst=not text.isdigit(), ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except ArithmeticError:
        raise ValueError from None
    if day != again:
        raise ValueError
    return day if str(day.year) in text else day.replace(year=full_year(f"{day:%y}"))


def _four_digit_year(digits: str) -> int:
    """The century of a short year depends on today's date, on which no event may depend."""
    if len(digits) != 4:
        raise ValueError
    return int(digits)
