"""Reads values as people write them, in a table's cell or in an event's field.

Each function takes a stripped text, and raises ValueError with what the text should be.
"""

import re
from typing import Any

from pydantic_core import from_json

from patentstream_models.limits import MAX_LIST_ITEMS
from patentstream_models.patents.cpc import first_main_symbol, symbols_in

_BLANKS = {"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "null", "nan", "nat"}
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "x", "1", "1.0", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non"), False),
}
_WHOLE = re.compile(r"\d{1,9}(?:[.,]0{1,2})?|\d(?:[.,]\d+)?E\+?0?\d", re.IGNORECASE)
# 3.000 may be three or three thousand.
_GROUPED = re.compile(r"(?!\d+[.,]000$)\d{1,3}(?:[.,'\s]\d{3}){1,2}")
_BETWEEN_NAMES = re.compile(r"[;|\n]+")
_BETWEEN_CODES = re.compile(r"[;|\n,]+")
_LETTER = re.compile(r"[^\W\d_]")
# No symbol has such a number, and searching one for symbols takes quadratic time.
_ENDLESS_NUMBER = re.compile(r"\d{20,}")
_PARENT_CODES = {
    "PROVISIONAL": "PRO",
    "CONTINUATION": "CON",
    "DIVISION": "DIV",
    "DIVISIONAL": "DIV",
    "CONTINUATION-IN-PART": "CIP",
    "NATIONAL STAGE": "NST",
}


def is_blank(text: str) -> bool:
    return len(text) < 5 and text.lower() in _BLANKS


def line(text: str) -> str:
    return " ".join(text.split())


def count(text: str) -> int:
    if _WHOLE.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    raise ValueError("a whole number")


def flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError("yes or no")
    return _FLAGS[text.lower()]


def names(text: str) -> list[str]:
    """Does not split at commas, since a name can contain one."""
    return [name for part in _BETWEEN_NAMES.split(text) if (name := line(part))]


def codes(text: str) -> list[str]:
    found = list(dict.fromkeys(names(text.upper().replace(",", ";"))))
    if found in ([], ["UNKNOWN"]) or not all(map(_LETTER.match, found)):
        raise ValueError("a list of codes")
    return found


def parent_types(text: str) -> list[str]:
    return sorted({_PARENT_CODES.get(code, code) for code in codes(text)} - {"NONE"})


def countries(text: str) -> int | list[str]:
    return count(text) if text[0].isdigit() else codes(text)


def symbols(text: str) -> list[str]:
    """Refuses a list with a bad item before its main code, since that may be the main code."""
    text = _ENDLESS_NUMBER.sub(" ", text.upper())
    found = symbols_in([text])
    main = first_main_symbol(found or ())
    for item in filter(str.strip, _BETWEEN_CODES.split(text, MAX_LIST_ITEMS)):
        if not (in_item := symbols_in([item])):
            found = None
        if not in_item or main in in_item:
            break
    if not found:
        raise ValueError("a list of symbols such as H04L47/10")
    return found


def json_object(text: str) -> dict[str, Any]:
    try:
        value = from_json(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ValueError("a JSON object")
    return value
