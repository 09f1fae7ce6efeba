"""The idempotency keys of alerts, which are equal for all events about one application.

Keys are stored in Kafka and by receivers: a change here fires old alerts again.
"""

import hashlib
from typing import Protocol

from patentstream_models.patents import application_number
from patentstream_models.patents.document_number import number_across_kinds, parse_document_number


class Numbered(Protocol):
    """An enriched event, or an alert about one."""

    @property
    def id(self) -> str: ...
    @property
    def application_number(self) -> str | None: ...


def alert_keys(rule: str, event: Numbered) -> list[str]:
    """By application number, if any, and by id: the number may come later. Alerts get the first."""
    names = filter(None, [_application(event), _document(event.id)])
    return [key_of(rule.casefold(), name) for name in names]


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _application(event: Numbered) -> str | None:
    office = parse_document_number(event.id).office
    found = application_number.normalised(event.application_number or "", office)
    return f"application {' '.join(found)}" if found else None


def _document(filing_id: str) -> str:
    number = number_across_kinds(filing_id)
    return f"document {number}" if number else f"id {filing_id}"
