"""The two events on the alerts topic. Their size is bounded, however large the filing is."""

from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field, TypeAdapter

from patentstream.alerts.idempotency import alert_keys, key_of
from patentstream_models.events.base import EventPart
from patentstream_models.events.enriched import EnrichedFiling

MAX_DIGEST_ALERTS = 100
_MAX_TEXT_CHARS = 500
_MAX_NAME_CHARS = 200
_MAX_APPLICANTS = 5


class Reason(EventPart):
    condition: str = Field(description="Its key in the rule, such as `class` or `company`")
    text: str = Field(description="What in the filing met it, in words")


class Alert(EventPart):
    """A rule matched an application."""

    schema_version: Literal[1] = 1
    type: Literal["patentstream.alert"] = "patentstream.alert"
    key: str = Field(description="The idempotency key: a hash of the rule and the application")
    rule: str
    time: datetime = Field(description="When the rule matched")
    reasons: list[Reason] = Field(description="One for each of the rule's conditions")
    event_id: str = Field(description="Of the enriched event")
    id: str
    application_number: str | None
    title: str | None
    applicants: list[str] = Field(description=f"The first {_MAX_APPLICANTS}")
    assignee: str | None
    filing_date: date | None
    publication_date: date | None

    @classmethod
    def of(cls, rule: str, event: EnrichedFiling, reasons: dict[str, str], now: datetime) -> Self:
        applicants = (event.applicants or [])[:_MAX_APPLICANTS]
        return cls(
            key=alert_keys(rule, event)[0],
            rule=rule,
            time=now,
            reasons=[Reason(condition=name, text=clipped(text)) for name, text in reasons.items()],
            event_id=clipped(event.event_id),
            id=clipped(event.id, 1_000),
            application_number=event.application_number and clipped(event.application_number),
            title=event.title and clipped(event.title),
            applicants=[clipped(name, _MAX_NAME_CHARS) for name in applicants],
            assignee=event.assignee and clipped(event.assignee, _MAX_NAME_CHARS),
            filing_date=event.filing_date,
            publication_date=event.publication_date,
        )

    def all_keys(self) -> frozenset[str]:
        """Its own key, and those under which its application may come again."""
        return frozenset([self.key, *alert_keys(self.rule, self)])


class Digest(EventPart):
    """The matches of one rule, in place of single alerts."""

    schema_version: Literal[1] = 1
    type: Literal["patentstream.digest"] = "patentstream.digest"
    key: str = Field(description="The idempotency key: a hash of its alerts' keys")
    rule: str
    time: datetime = Field(description="When it was closed")
    alerts: list[Alert] = Field(description=f"Oldest first, and at most {MAX_DIGEST_ALERTS}")

    @classmethod
    def of(cls, alerts: list[Alert], now: datetime) -> Self:
        key = key_of("digest", *(alert.key for alert in alerts))
        return cls(key=key, rule=alerts[-1].rule, time=now, alerts=alerts)


ALERT_OR_DIGEST = TypeAdapter[Alert | Digest](Alert | Digest)


def clipped(text: str, chars: int = _MAX_TEXT_CHARS) -> str:
    return text if len(text) <= chars else text[: chars - 1] + "…"
