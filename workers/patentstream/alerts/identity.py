"""Which events are one application, and the keys that follow from that.

Keys are stored in Kafka and by receivers: a change here fires old alerts again.
"""

import hashlib
import re

from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.patents.document_number import parse_document_number

_SEPARATORS = re.compile(r"[\s,./_-]")
_OFFICE = re.compile(r"[A-Z]{2}(?=\d)")
_KIND = re.compile(r"(?<=\d)[A-Z]\d?$")
_CHECK_DIGIT = re.compile(r"\.[\dX]$")
# Google Patents and Lens put the filing year before a US series and serial number.
_YEAR_BEFORE_US_NUMBER = re.compile(r"^(19|20)\d\d(?=\d{8}$)")
_HAVE_CHECK_DIGITS = ("CN", "DE", "EP", "GB")
# Elsewhere, documents of two kinds can share a number by chance.
_KEEP_NUMBER_BETWEEN_KINDS = ("EP", "FR", "GB", "US", "WO")
_MIN_DIGITS = 4


def alert_key(rule: str, event: EnrichedFiling) -> str:
    return alert_keys(rule, event)[0]


def alert_keys(rule: str, event: EnrichedFiling) -> list[str]:
    """By application number if there is one, and by id: the number may come in a later event."""
    names = filter(None, [_application(event), _document(event.id)])
    return [key_of(rule.casefold(), name) for name in names]


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _application(event: EnrichedFiling) -> str | None:
    written = (event.application_number or "").strip().upper()
    number = _SEPARATORS.sub("", written)
    if sum(map(str.isdigit, number.lstrip("0"))) < _MIN_DIGITS:
        return None  # "N/A" or "00/000,000" must not make one application of many
    prefix = _OFFICE.match(number)
    office = prefix[0] if prefix else parse_document_number(event.id).office or "US"
    if office in _HAVE_CHECK_DIGITS and _CHECK_DIGIT.search(written):
        number = number[:-1]
    number = number.removeprefix(office).removesuffix("A")
    if office == "US":
        number = _YEAR_BEFORE_US_NUMBER.sub("", number)
    return f"application {office} {number.lstrip('0')}"


def _document(filing_id: str) -> str:
    office = parse_document_number(filing_id).office
    if not office:
        return f"id {filing_id}"
    number = _SEPARATORS.sub("", filing_id).upper()
    return f"document {_KIND.sub('', number) if office in _KEEP_NUMBER_BETWEEN_KINDS else number}"
