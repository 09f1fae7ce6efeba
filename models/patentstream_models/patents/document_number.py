"""Publication numbers such as US20230000001A1: what they say, and how they are spelled."""

import re
from typing import NamedTuple

# WIPO ST.3 codes. A list, since a docket number can also start with two letters.
_OFFICES = (
    "AP|AR|AT|AU|BE|BG|BR|CA|CH|CL|CN|CO|CZ|DD|DE|DK|EA|EE|EG|EP|ES|FI|FR|GB|GC|GR|HK|HR|HU|IE|"
    "IL|IN|IS|IT|JP|KR|LT|LU|LV|MA|MD|MX|MY|NL|NO|NZ|OA|PE|PH|PL|PT|RO|RS|RU|SA|SE|SG|SI|SK|SU|"
    "TH|TR|TW|UA|US|UY|VN|WO|ZA"
)
_NUMBER = re.compile(
    rf"(?P<office>{_OFFICES})(?P<series>PP|RE|PI|[DHISM])?\d{{5,}}(?P<kind>[A-Z]\d?)?"
)
_SEPARATORS = re.compile(r"[\s,./_-]")
_US_SERIES_KINDS = {"D": "S", "PP": "P", "RE": "E"}
_KIND = re.compile(r"(?<=\d)[\s_-]*[A-Za-z]\d?$")
_PADDING_ZEROS = re.compile(r"^(\D*)0+")
# At other offices, documents of two kinds can share a number by chance.
_KEEP_NUMBER_BETWEEN_KINDS = ("EP", "FR", "GB", "US", "WO")

TYPED_NUMBER = re.compile(
    r"(?:(?!or )[a-z]{2}[ -]?)?(?P<digits>\d(?:(?:[,./-]| (?=\d{3}\b))?\d){5,})(?:[ -]?[a-z]\d?)?",
    re.IGNORECASE,
)
"""A number among other words: US 2023/0000001 A1, EP 1 234 567, or an application's 17/364,781."""


class DocumentNumber(NamedTuple):
    office: str | None
    kind: str | None


def parse_document_number(number: str) -> DocumentNumber:
    """The office and kind code, each None where the number does not show it."""
    match = _NUMBER.fullmatch(compact(number))
    if not match:
        return DocumentNumber(None, None)
    implied = _US_SERIES_KINDS.get(match["series"]) if match["office"] == "US" else None
    return DocumentNumber(match["office"], match["kind"] or implied)


def compact(number: str) -> str:
    """In capitals, and without spaces and punctuation."""
    return _SEPARATORS.sub("", number).upper()


def without_padding(number: str) -> str:
    """A US number as it is printed: 06857133 is 6857133, and D0701016 is D701016."""
    return _PADDING_ZEROS.sub(r"\1", number)


def without_kind(number: str) -> str:
    return _KIND.sub("", number)


def publication_id(written: str) -> str:
    """US-9833479-B2 and US 09833479 B2 get the id that the office's XML gives that patent.

    Anything that lacks an office or a kind code stays as it is, since it may be a docket number.
    """
    office, number = parse_document_number(written).office, compact(written)
    if not office or not _KIND.search(written):
        return written
    return without_padding(number) if office == "US" else number


def number_across_kinds(written: str) -> str | None:
    """The same for EP1234567A1 and EP1234567B1. None for what is no publication number."""
    if not (office := parse_document_number(written).office):
        return None
    number = compact(written)
    return without_kind(number) if office in _KEEP_NUMBER_BETWEEN_KINDS else number


def bare_number(written: str) -> str | None:
    """The digits of a publication or application number, without office and kind code."""
    number = TYPED_NUMBER.fullmatch(written)
    return re.sub(r"\D", "", number["digits"]).lstrip("0") if number else None
