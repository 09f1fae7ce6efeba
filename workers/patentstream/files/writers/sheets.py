"""The columns that filings and enriched events have in a table."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.events.structs import AnyEvent

type Exportable = AnyEvent | TrainingRow
Cell = str | float | date | None
Warn = Callable[[str, str], None]
"""Takes a filing's id and the warning about it."""


@dataclass(frozen=True)
class Sheet[Exported]:
    name: str
    columns: list[str]
    values: Callable[[Exported], Iterable[dict[str, Any]]]
    """Gives a record's rows, as values by column name. A column without a value stays empty."""

    def rows(self, record: Exported) -> Iterator[list[Cell]]:
        for values in self.values(record):
            yield [_cell(values.get(column)) for column in self.columns]


def _cell(value: Any) -> Cell:
    if isinstance(value, list):
        return "; ".join(map(str, value)) or None
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False) if value else None
    cell: Cell = value
    return cell


def _fields(part: Any, prefix: str = "") -> dict[str, Any]:
    """The fields of a part of an event, which is a msgspec struct or a pydantic model."""
    names = getattr(part, "__struct_fields__", None) or vars(part)
    return {prefix + name: getattr(part, name) for name in names}


def _result(event: AnyEvent) -> Iterator[dict[str, Any]]:
    row = _fields(event)
    if found := event.classification:
        best = found.subclasses[0]
        row |= {
            "section": found.section.code,
            "subclass": best.code,
            "subclass_label": best.label,
            "subclass_probability": best.probability,
            "prediction_set": found.prediction_set,
            "key_words": list(dict.fromkeys(word.text.lower() for word in found.explanation.words)),
            "climate_probability": found.climate_probability,
        }
    if value := event.value:
        row |= _fields(value, "value_")
    if summary := event.claim_summary:
        by_type = summary.independent_by_type
        row |= {
            "independent_claims": summary.independent,
            "dependent_claims": summary.dependent,
            "independent_claim_types": [f"{count} {name}" for name, count in by_type.items()],
        }
    if grant := event.grant_time:
        row |= _fields(grant, "grant_")
    yield row


def _claims(event: AnyEvent) -> Iterator[dict[str, Any]]:
    for claim in event.claims:
        yield {"id": event.id, **_fields(claim), **_fields(claim.types[0])}


def _filing(filing: TrainingRow) -> Iterator[dict[str, Any]]:
    """Spells values as the table reader expects them, so that the table can be read back."""
    row = dict(filing) | {f"outcome.{name}": each for name, each in filing.outcome or ()}
    row["claims"] = "\n".join(filing.claims or ()) or None
    if filing.parent_types == []:
        row["parent_types"] = "none"
    yield row


RESULT_SHEETS: list[Sheet[AnyEvent]] = [
    Sheet(
        "Filings",
        [
            *("id", "title", "assignee", "applicants", "filing_date", "publication_date"),
            *("section", "subclass", "subclass_label", "subclass_probability", "prediction_set"),
            *("key_words", "climate_probability", "value_probability", "value_low", "value_high"),
            *("independent_claims", "dependent_claims", "independent_claim_types"),
            *("grant_expected_date", "grant_p10_days", "grant_median_days", "grant_p90_days"),
            *("warnings", "application_number", "cpc", "abstract", "metadata", "event_id"),
        ],
        _result,
    ),
    Sheet(
        "Claims",
        ["id", "number", "depends_on", "category", "type", "probability", "decided_by", "text"],
        _claims,
    ),
]
_OUTCOMES = ("status", "grant_date", "observed_until", "renewed_8y")
_FILING_COLUMNS = [
    *(name for name in Filing.model_fields if name != "unreadable"),
    *(f"outcome.{name}" for name in _OUTCOMES),
    "unreadable",  # last, so that the others keep their places
]
FILING_SHEETS: list[Sheet[TrainingRow]] = [Sheet("Filings", _FILING_COLUMNS, _filing)]
