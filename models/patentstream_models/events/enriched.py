"""The enriched event. Each of its four parts has a file beside this one."""

from datetime import date
from typing import Any, Literal

from pydantic import Field

from patentstream_models.events.base import EventPart
from patentstream_models.events.claims import Claim, ClaimSummary
from patentstream_models.events.classification import Classification
from patentstream_models.events.grant_time import GrantTime
from patentstream_models.events.source import Source
from patentstream_models.events.value import Value


class ModelVersions(EventPart):
    classifier: str
    value: str
    claim_type: str
    grant_time: str


class EnrichedFiling(EventPart):
    """A filing with what the models say of it. A part that is null has its reason in `warnings`."""

    schema_version: Literal[1] = 1
    event_id: str = Field(description="A hash of the filing, the model versions and the logic")
    id: str
    application_number: str | None
    title: str | None
    abstract: str | None
    applicants: list[str] | None
    assignee: str | None
    filing_date: date | None
    publication_date: date | None
    cpc: list[str] | None
    metadata: dict[str, Any]
    classification: Classification | None
    value: Value | None
    claims: list[Claim]
    claim_summary: ClaimSummary | None = None
    grant_time: GrantTime | None
    models: ModelVersions
    warnings: list[str]
    # Last, because the worker fills it in without parsing the event. See `Event.with_source`.
    source: Source | None = Field(None, description="The input record. Null outside a stream")

    def to_json(self) -> bytes:
        return self.model_dump_json().encode()
