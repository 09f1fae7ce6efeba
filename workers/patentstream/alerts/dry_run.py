"""What the rules would fire on files, without Kafka or webhooks."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import batched
from typing import Any

from pydantic import model_validator

from patentstream import api
from patentstream.alerts.events import Alert
from patentstream.alerts.firing import is_first
from patentstream.alerts.latest_sources import LatestSources
from patentstream.alerts.matcher import Matcher
from patentstream.alerts.rules import Rules
from patentstream.alerts.state import AlertState
from patentstream.files.readers import Found
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Rejection
from patentstream_models.repository.selection import SELECTING_SETTINGS, Selection


class FilingOrEvent(Filing):
    """Lets the file readers, which yield filings, pass an enriched event through unchanged."""

    enriched: EnrichedFiling | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _set_event_aside(cls, fields: Any, validate: Callable[[Any], Any]) -> Any:
        if not isinstance(fields, dict):
            return validate(fields)
        if {"event_id", "schema_version"} <= fields.keys():
            return validate({"id": fields.get("id"), "enriched": fields})
        return validate(fields | {"enriched": None})


def events_of(
    found: Iterable[Found[FilingOrEvent]], models: Selection, on_failure: Callable[[str, str], None]
) -> Iterator[EnrichedFiling]:
    """Loads the models only if there is a filing that is not yet enriched."""
    options = models.model_dump(include=SELECTING_SETTINGS)
    for batch in batched(found, 128):
        filings = [each.filing for each in batch if not each.filing.enriched]
        results = iter(api.enrich(filings, **options) if filings else ())
        for each in batch:
            event = each.filing.enriched or next(results)
            if isinstance(event, Rejection):
                on_failure(each.place, event.reason)
            else:
                yield event


def would_fire(rules: Rules, events: Iterable[EnrichedFiling]) -> Iterator[Alert]:
    """The alerts of a first start, in which each rule fires once for each application."""
    matcher, now = Matcher(rules.rules), datetime.now(UTC)
    state = AlertState("", [], write=lambda _: None)
    sources = LatestSources(state.sources)
    for event in events:
        if not sources.admit(event.id.encode(), event.source):
            continue
        for rule, reasons in matcher.matches(event, now.date()):
            if is_first(state, rule, event):
                yield Alert.of(rule.name, event, reasons, now)
