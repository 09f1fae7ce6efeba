"""Joins the models' parts, already JSON, and the repeated fields into finished events."""

from collections.abc import Iterable, Mapping
from itertools import compress, repeat
from typing import Any

from msgspec import Raw, defstruct
from msgspec.json import Encoder

from patentstream_models.columns.types import Warnings
from patentstream_models.enrich.event_id import event_ids
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.results import Event, Rejection
from patentstream_models.events.unreadable import unreadable_warning
from patentstream_models.features.part import Part
from patentstream_models.features.table import Table
from patentstream_models.names import CLAIM_TYPE, CLASSIFIER, GRANT_TIME, VALUE

# The field of the event that each model fills, and what it holds where the model has no answer.
_PARTS = {
    CLASSIFIER: ("classification", b"null"),
    VALUE: ("value", b"null"),
    CLAIM_TYPE: ("claims", b"[]"),
    GRANT_TIME: ("grant_time", b"null"),
}
_EVENT_FIELDS = list(EnrichedFiling.model_fields)
_Event = defstruct("Event", _EVENT_FIELDS, gc=False)
_encode = Encoder().encode


def write_events(
    table: Table,
    parts: Mapping[str, Part],
    written: Mapping[str, list[bytes | None]],
    versions: Mapping[str, str],
) -> list[Event | Rejection]:
    """`written` has the JSON of each part. A field that is not filled here is the filing's own."""
    models, warnings = _encode(versions), _warnings(table, parts)
    ids = event_ids(table, models)
    filled: dict[str, Iterable[Any]] = {
        "schema_version": repeat(EnrichedFiling.model_fields["schema_version"].default),
        "event_id": ids,
        "metadata": [each or {} for each in table["metadata"]],
        "source": repeat(None),
        "models": repeat(Raw(models)),
        "warnings": [warnings.get(row, ()) for row in range(len(table))],
    }
    for name, (field, unanswered) in _PARTS.items():
        filled[field] = [Raw(each or unanswered) for each in written[name]]
        filled |= {other: map(Raw, rows) for other, rows in parts[name].beside.items()}
    columns = (filled[field] if field in filled else table[field] for field in _EVENT_FIELDS)
    events = map(_encode, map(_Event, *columns, strict=False))

    results: list[Event | Rejection] = list(
        map(Event, map(str.encode, table["id"]), map(str.encode, ids), events, strict=True)
    )
    for row, reasons in warnings.items():
        if not any(each[row] for each in written.values()):
            reason = f"no model can say anything about this filing ({'; '.join(reasons)})"
            results[row] = Rejection(reason)
    return results


def _warnings(table: Table, parts: Mapping[str, Part]) -> Warnings:
    warnings: Warnings = {}
    for row in compress(range(len(table)), table["unreadable"]):
        for field in table["unreadable"][row]:
            if warning := unreadable_warning(field, table[field][row]):
                warnings.setdefault(row, []).append(f"input: {warning}")
    for name, (field, _) in _PARTS.items():
        for row, of_part in parts[name].warnings.items():
            warnings.setdefault(row, []).extend(f"{field}: {each}" for each in of_part)
    return warnings
