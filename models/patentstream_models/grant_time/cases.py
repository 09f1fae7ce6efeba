"""Training rows, boiled down to what the grant-time model learns from."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Literal, NamedTuple

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.enrichment.classification import Classification
from patentstream_models.ensemble import Answer
from patentstream_models.errors import TrainingDataError
from patentstream_models.filing import TrainingRow, read_day
from patentstream_models.grant_time.features import Features, entry_date, features_of
from patentstream_models.terms import own_symbols
from patentstream_models.training import is_held_out, title_key

GRANTED_ROWS = "US utility rows with `filing_date` and a later `outcome.grant_date`"
Status = Literal["granted", "pending", "abandoned"]

_TRACK_ONE_BEGAN = date(2011, 9, 26)
_UNCLASSIFIED = Answer[Classification](version="")


class Case(NamedTuple):
    features: Features
    file: int
    entered: date
    status: Status
    granted: date | None
    observed_until: date | None
    family: str
    """Empty where there is no technology to learn. A family stays on one side of a split."""
    held_out: bool
    is_detailed: bool
    """Its technology is known from more than a title."""


def read_cases(files: Iterable[Iterable[TrainingRow]], classifier: Classifier) -> list[Case]:
    """Of rows with the same `id`, the first."""
    cases: dict[str, Case] = {}
    # Most rows of a large table have no text and equal flags, so they can share their features.
    shared: dict[tuple[float, ...], Features] = {}
    for file, rows in enumerate(files):
        for row, classified in _classified(rows, classifier):
            if row.id in cases or not (case := _case(row, classified, file)):
                continue
            if not case.family:
                case = case._replace(features=shared.setdefault(case.features.flags, case.features))
            cases[row.id] = case
    return list(cases.values())


def grant_date(row: TrainingRow) -> date | None:
    return row.outcome.grant_date if row.outcome else None


def _classified(
    rows: Iterable[TrainingRow], classifier: Classifier
) -> Iterator[tuple[TrainingRow, Answer[Classification]]]:
    for batch in in_batches(rows):
        has_text = any(row.title or row.abstract or row.claims for row in batch)
        answers = classifier.predict(batch) if has_text else [_UNCLASSIFIED] * len(batch)
        yield from zip(batch, answers, strict=True)


def _case(row: TrainingRow, classified: Answer[Classification], file: int) -> Case | None:
    if not (row.filing_date and row.outcome) or row.why_not_us_utility():
        return None
    entered, granted = entry_date(row, row.filing_date), row.outcome.grant_date
    outcome = row.outcome.model_extra or {}
    observed_until = _observed_until(row.id, outcome.get("observed_until"))
    stated = str(outcome.get("status")).strip().lower()
    status: Status
    if granted and entered < granted:
        status = "granted"
    elif not granted and stated == "abandoned":
        status = "abandoned"
    elif not granted and stated == "pending" and observed_until and entered < observed_until:
        status = "pending"
    else:
        return None

    if row.prioritized and entered < _TRACK_ONE_BEGAN:  # it was requested years after filing
        row = row.model_copy(update={"prioritized": False})
    features = features_of(row, row, classified)
    return Case(
        features=features,
        file=file,
        entered=entered,
        status=status,
        granted=granted,
        observed_until=observed_until,
        family=title_key(row) if features.technology.text or features.likely_classes else "",
        held_out=is_held_out(row, one_in=20),
        is_detailed=bool(row.abstract) or any("/" in symbol for symbol in own_symbols(row)),
    )


def _observed_until(row_id: str, value: object) -> date | None:
    try:
        return read_day(value) if value else None
    except ValueError as error:
        raise TrainingDataError(f"`outcome.observed_until` of {row_id!r} {error}") from None
