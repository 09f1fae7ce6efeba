"""Parses an event, and extracts the columns and the text by which it is listed and searched."""

from collections import Counter
from typing import NamedTuple

import msgspec

from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.structs import EVENT_DECODER, AnyEvent, EventStruct
from patentstream_models.patents.companies import name_words
from patentstream_models.patents.document_number import bare_number
from patentstream_models.text.phrases import compounds_of, searchable

_LISTED_CHARS = 300
_MAX_DAYS = 100_000


class Entry(NamedTuple):
    """A row of the table `filings`. The last three are sets of terms, each between spaces."""

    id: str
    event_id: str
    title: str | None
    company: str | None
    subclass: str | None
    subclass_label: str | None
    subclass_probability: float | None
    value: float | None
    value_low: float | None
    value_high: float | None
    grant_date: str | None
    claim_types: str
    companies: str
    cpc: str


def parse_event(message: bytes | None) -> EventStruct | None:
    """Returns None for anything that no worker could have written, and no page could show."""
    try:
        event = EVENT_DECODER.decode(message or b"")
        if any(isinstance(each, dict | list) for each in event.metadata.values()):
            EnrichedFiling.model_validate_json(event.to_json())  # which limits the nesting
    except msgspec.DecodeError, ValueError, RecursionError:
        return None
    if event.classification and not event.classification.subclasses:
        return None
    if grant := event.grant_time:
        spans = [grant.p10_days, grant.median_days, grant.p90_days]
        spans += [driver.effect_days for driver in grant.drivers]
        spans += [365 * chance.years for chance in grant.granted_within]
        if max(map(abs, spans)) > _MAX_DAYS:
            return None
    return event if all(claim.types for claim in event.claims) else None


def entry_of(event: AnyEvent) -> Entry:
    best = event.classification.subclasses[0] if event.classification else None
    value, companies = event.value, companies_of(event)
    types = Counter(each.type for claim in event.claims for each in claim.types)
    return Entry(
        id=event.id,
        event_id=event.event_id,
        title=event.title[:_LISTED_CHARS] if event.title else None,
        company=companies[0][:_LISTED_CHARS] if companies else None,
        subclass=best.code if best else None,
        subclass_label=best.label if best else None,
        subclass_probability=best.probability if best else None,
        value=value.probability if value else None,
        value_low=value.low if value else None,
        value_high=value.high if value else None,
        grant_date=event.grant_time.expected_date.isoformat() if event.grant_time else None,
        claim_types=f" {' '.join(name for name, _ in types.most_common())} ",
        companies=f" {' | '.join(dict.fromkeys(map(plain_name, companies)))} ",
        cpc=f" {' '.join(event.cpc or ()).upper()} ",
    )


def companies_of(event: AnyEvent) -> list[str]:
    return list(dict.fromkeys(filter(None, [event.assignee, *(event.applicants or ())])))


def plain_name(company: str) -> str:
    """Normalises a name as alert rules do: Nestlé S.A. becomes `nestle`."""
    return " ".join(name_words(company))


def searched_text(event: AnyEvent) -> str:
    """FTS5 needs this very text again to delete a row, so any change here needs a new FORMAT."""
    numbers = [event.id, event.application_number or ""]
    parts = [*numbers, *map(bare_number, numbers), event.title, event.abstract]
    parts += [*companies_of(event), *(claim.text for claim in event.claims)]
    # The bar is a token that no search can contain, so no phrase matches across two parts.
    return "|".join(searchable(compounds_of(part)) for part in parts if part)
