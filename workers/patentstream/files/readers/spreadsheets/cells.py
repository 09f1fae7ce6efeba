"""Reads the cells that only tables have. `events.spellings` reads the others, in the same way.

Each function raises ValueError with what the cell should be.
"""

import re

from patentstream_models.events.spellings import count, line, names
from patentstream_models.patents.application_number import as_uspto_writes_it
from patentstream_models.patents.claims.numbering import CANCELLED, LABEL

# Such as #REF!, #NAME? and #DIV/0!, in any language.
_FORMULA_ERROR = re.compile(r"#(?:[^\W\d_]+(?:/0)?[!?]|N[VB]|N/[DB])|Err:5\d\d")
_AND = re.compile(r",?\s+(?:and|&)\s+", re.IGNORECASE)
_AND_OTHERS = re.compile(r"\b(?:et\.? al|and others)\.?$", re.IGNORECASE)
_ENDS_IN_INITIAL = re.compile(r"\s[A-Z]\.?$")
_CLAIM_COUNT = re.compile(r"([\d.,]{1,7})(?: claims?)?", re.IGNORECASE)
_NAME_SUFFIX = re.compile(r",\s*(?:Jr|Sr|II|III|IV)\b\.?", re.IGNORECASE)
_RECORDED_ON = re.compile(r"\s*\(\d{4}-\d\d-\d\d\)$")


def is_formula_error(cell: str) -> bool:
    return bool(_FORMULA_ERROR.fullmatch(cell))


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


def application_number(cell: str) -> str:
    return line(as_uspto_writes_it(cell))
