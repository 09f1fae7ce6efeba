"""Application numbers, which each office and each search service spells in its own way."""

import re

from patentstream_models.patents.document_number import compact

_OFFICE = re.compile(r"[A-Z]{2}(?=\d)")
_CHECK_DIGIT = re.compile(r"\.[\dX]$")
_HAVE_CHECK_DIGITS = ("CN", "DE", "EP", "GB")
# Google Patents and Lens put the filing year before a US series and serial number.
_US_WITH_YEAR = r"(?:19|20)\d\d(\d{8})"
_MIN_DIGITS = 4


def normalised(written: str, office: str | None) -> tuple[str, str] | None:
    """The office and the bare number, which are the same for every spelling.

    `office` counts where the number names none. Returns None for a placeholder such as "N/A".
    """
    written, number = written.strip().upper(), compact(written)
    if sum(map(str.isdigit, number.lstrip("0"))) < _MIN_DIGITS:
        return None
    prefix = _OFFICE.match(number)
    office = prefix[0] if prefix else office or "US"
    if office in _HAVE_CHECK_DIGITS and _CHECK_DIGIT.search(written):
        number = number[:-1]
    number = number.removeprefix(office).removesuffix("A")
    if office == "US" and (with_year := re.fullmatch(_US_WITH_YEAR, number)):
        number = with_year[1]
    return office, number.lstrip("0")


def as_uspto_writes_it(written: str) -> str:
    """Lens's "US 202117364781 A" is 17364781. Any other spelling stays."""
    return match[1] if (match := re.fullmatch(f"US {_US_WITH_YEAR} A", written)) else written
