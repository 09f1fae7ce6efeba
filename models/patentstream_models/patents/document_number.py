"""What a publication number such as US20230000001A1 says about its document."""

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


class DocumentNumber(NamedTuple):
    office: str | None
    kind: str | None


def parse_document_number(number: str) -> DocumentNumber:
    """The office and kind code, each None where the number does not show it."""
    match = _NUMBER.fullmatch(_SEPARATORS.sub("", number).upper())
    if not match:
        return DocumentNumber(None, None)
    implied = _US_SERIES_KINDS.get(match["series"]) if match["office"] == "US" else None
    return DocumentNumber(match["office"], match["kind"] or implied)
