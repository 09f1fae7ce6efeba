"""Reads the text of one cell. Each function raises ValueError with what the cell should be."""

import json
import re
from typing import Any

from patentstream_models.patents.application_number import as_uspto_writes_it
from patentstream_models.patents.claims.numbering import CANCELLED, LABEL
from patentstream_models.patents.cpc import symbols_in

_BLANKS = {"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "null", "nan", "nat"}
# Such as #REF!, #NAME? and #DIV/0!, in any language.
_FORMULA_ERROR = re.compile(r"#(?:[^\W\d_]+(?:/0)?[!?]|N[VB]|N/[DB])|Err:5\d\d")
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "x", "1", "1.0", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non"), False),
}
_WHOLE = re.compile(r"\d{1,9}(?:[.,]0{1,2})?|\d(?:[.,]\d+)?E\+?0?\d", re.IGNORECASE)
# 3.000 may be three or three thousand.
_GROUPED = re.compile(r"(?!\d+[.,]000$)\d{1,3}(?:[.,'\s]\d{3}){1,2}")
_BETWEEN_NAMES = re.compile(r"[;|\n]+")
_AND = re.compile(r",?\s+(?:and|&)\s+", re.IGNORECASE)
_AND_OTHERS = re.compile(r"\b(?:et\.? al|and others)\.?$", re.IGNORECASE)
_ENDS_IN_INITIAL = re.compile(r"\s[A-Z]\.?$")
_CLAIM_COUNT = re.compile(r"([\d.,]{1,7})(?: claims?)?", re.IGNORECASE)
_NAME_SUFFIX = re.compile(r",\s*(?:Jr|Sr|II|III|IV)\b\.?", re.IGNORECASE)
_RECORDED_ON = re.compile(r"\s*\(\d{4}-\d\d-\d\d\)$")
_PARENT_CODES = {
    "PROVISIONAL": "PRO",
    "CONTINUATION": "CON",
    "DIVISION": "DIV",
    "DIVISIONAL": "DIV",
    "CONTINUATION-IN-PART": "CIP",
    "NATIONAL STAGE": "NST",
}


def is_blank(cell: str) -> bool:
    return len(cell) < 5 and cell.lower() in _BLANKS


def is_formula_error(cell: str) -> bool:
    return bool(_FORMULA_ERROR.fullmatch(cell))


def line(cell: str) -> str:
    return " ".join(cell.split())


def first_line(cell: str) -> str:
    """A row for a whole family can list each of its publications."""
    return line(cell.partition("\n")[0])


def claims(cell: str) -> int | str:
    """The number of claims or their text. Refuses a cell such as "1-20" or "yes"."""
    if number := _CLAIM_COUNT.fullmatch(cell):
        return count(number[1])
    if _is_one_word(cell):
        raise ValueError("a text of claims or their number")
    return cell


def claim(number: int, cell: str) -> str:
    """A cell of a column such as "Claim 3". It gets that number, by which others refer to it."""
    if _is_one_word(cell) and not CANCELLED.search(cell):
        raise ValueError("the text of a claim")
    return cell if LABEL.match(cell) else f"{number}. {cell}"


def _is_one_word(cell: str) -> bool:
    return cell.isascii() and len(cell.split(maxsplit=1)) == 1


def count(cell: str) -> int:
    if _WHOLE.fullmatch(cell) and (number := float(cell.replace(",", "."))).is_integer():
        return int(number)
    if _GROUPED.fullmatch(cell):
        return int(re.sub(r"\D", "", cell))
    raise ValueError("a whole number")


def flag(cell: str) -> bool:
    if cell.lower() not in _FLAGS:
        raise ValueError("yes or no")
    return _FLAGS[cell.lower()]


def names(cell: str) -> list[str]:
    """Does not split at commas, since a name can contain one."""
    return [name for part in _BETWEEN_NAMES.split(cell) if (name := line(part))]


def owner(cell: str) -> str:
    """The first owner. Lens lists them all, each followed by the date of its record."""
    return _RECORDED_ON.sub("", line(cell.partition(";;")[0]))


def people(cell: str) -> int | None:
    """Counts the names. "Smith, Ann" is one, and "Ann Smith, Bo Li" is two."""
    if cell[0].isdigit() and not any(map(str.isalpha, cell)):
        return count(cell)
    if _AND_OTHERS.search(cell):
        return None
    if len(listed := names(cell)) > 1:
        return len(listed)
    counts = [_people_in_a_run(run) for run in _AND.split(cell)]
    return None if None in counts else sum(filter(None, counts))


def _people_in_a_run(run: str) -> int | None:
    parts = _NAME_SUFFIX.sub("", run).split(",")
    if len(parts) == 2 and _ENDS_IN_INITIAL.search(parts[1]):  # "Van Roe, Al B." or "Roe A., Li B."
        return 2 if _ENDS_IN_INITIAL.search(parts[0]) else 1
    if all(len(part.split()) > 1 for part in parts):
        return len(parts)
    return 1 if len(parts) <= 2 else None


def people_between_commas(cell: str) -> int:
    return _NAME_SUFFIX.sub("", cell).count(",") + 1


def codes(cell: str) -> list[str]:
    return list(dict.fromkeys(names(cell.upper().replace(",", ";"))))


def parent_types(cell: str) -> list[str]:
    return sorted({_PARENT_CODES.get(code, code) for code in codes(cell)} - {"NONE"})


def countries(cell: str) -> int | list[str]:
    return count(cell) if cell[0].isdigit() else codes(cell)


def symbols(cell: str) -> list[str]:
    if not (found := symbols_in([cell.upper()])):
        raise ValueError("a list of symbols such as H04L47/10")
    return found


def application_number(cell: str) -> str:
    return line(as_uspto_writes_it(cell))


def json_object(cell: str) -> dict[str, Any]:
    try:
        value = json.loads(cell)
    except ValueError, RecursionError:
        value = None
    if not isinstance(value, dict):
        raise ValueError("a JSON object")
    return value
