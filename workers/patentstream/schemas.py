"""The JSON Schemas of the events."""

from typing import Any

from pydantic import BaseModel

from patentstream.alerts.events import Alert, Digest
from patentstream.worker.dead_letter import DeadLetter
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.filing import Filing

EVENTS: dict[str, type[BaseModel]] = {
    "filing": Filing,
    "enriched": EnrichedFiling,
    "dead-letter": DeadLetter,
    "alert": Alert,
    "digest": Digest,
}


def json_schema(event: str) -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | EVENTS[event].model_json_schema()
