"""Reduces each training row to a `Case`: what the grant-time model learns from."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np

from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.types import Days
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import TrainingRow, read_day, why_not_us_utility
from patentstream_models.features.table import Table
from patentstream_models.grant_time.features import Dates
from patentstream_models.grant_time.flags import Parents, patterns_of
from patentstream_models.training.classified import (
    RowWithClasses,
    bounded_sample,
    classify,
    tabulate,
)
from patentstream_models.training.common import GRANT_TIME_VALIDATION_ONE_IN, is_held_out, title_key
from patentstream_models.training.office_classes import own_symbols

GRANTED_ROWS = "US utility rows with `filing_date` and a later `outcome.grant_date`"
Status = Literal["granted", "pending", "abandoned"]

_TRACK_ONE_BEGAN = date(2011, 9, 26)
_BATCH_ROWS = 512


class Case(NamedTuple):
    pattern: int
    """Its flags as one number: see `grant_time.flags`."""
    file: int
    entered: date
    status: Status
    granted: date | None
    observed_until: date | None
    held_out: bool
    is_whole: bool
    """False where its class and text were left out of the sample, so that it cannot be scored."""
    classified: RowWithClasses | None = None
    """None where it has neither a class nor a text, or they were left out."""
    family: str = ""
    """The key that keeps a patent family in one fold. Empty if there is no class or text."""
    is_detailed: bool = False
    """Whether it has an abstract or full CPC codes, and not just a title."""


def read_cases(files: Iterable[Iterable[TrainingRow]], classifier: Classifier) -> list[Case]:
    """Keeps the first row of each `id`. Of very many, only a sample keeps its class and text."""
    cases: dict[str, Case] = {}

    def with_technology() -> Iterator[TrainingRow]:
        for file, rows in enumerate(files):
            for row, entered, pattern in _with_entry_and_pattern(rows):
                if row.id not in cases and (case := _bare_case(row, file, entered, pattern)):
                    cases[row.id] = case
                    if not case.is_whole:
                        yield row

    sample = classify(bounded_sample(with_technology(), "rows with a class or a text"), classifier)
    for batch in batched(sample, _BATCH_ROWS):
        class_counts = tabulate(batch)[1].shares.bags.sizes.tolist()
        for each, classes in zip(batch, class_counts, strict=True):
            cases[each.row.id] = _with_technology(cases[each.row.id], each, has_class=classes > 0)
    return list(cases.values())


def grant_date(row: TrainingRow) -> date | None:
    return row.outcome.grant_date if row.outcome else None


def grant_dates(rows: Sequence[TrainingRow]) -> Days:
    return np.array(list(map(grant_date, rows)), "datetime64[D]")


def _with_entry_and_pattern(
    rows: Iterable[TrainingRow],
) -> Iterator[tuple[TrainingRow, date | None, int]]:
    for batch in batched(rows, _BATCH_ROWS):
        dates = Dates.of(Table(batch))
        entered = dates.entered.tolist()
        table = Table(list(map(_as_entered, batch, entered, strict=True)))
        patterns = patterns_of(table, Parents(table), ~np.isnat(dates.national_stage))
        yield from zip(batch, entered, patterns.tolist(), strict=True)


def _as_entered(row: TrainingRow, entered: date | None) -> TrainingRow:
    """Clears Track One for a case older than the programme, which got it years after filing."""
    is_older = row.prioritized and entered and entered < _TRACK_ONE_BEGAN
    return row.model_copy(update={"prioritized": False}) if is_older else row


def _bare_case(row: TrainingRow, file: int, entered: date | None, pattern: int) -> Case | None:
    if not (entered and row.outcome) or why_not_us_utility(row):
        return None
    granted = row.outcome.grant_date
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

    return Case(
        pattern=pattern,
        file=file,
        entered=entered,
        status=status,
        granted=granted,
        observed_until=observed_until,
        held_out=is_held_out(row, GRANT_TIME_VALIDATION_ONE_IN),
        is_whole=not (row.title or row.abstract or row.claims or row.cpc or row.ipc),
    )


def _with_technology(case: Case, classified: RowWithClasses, has_class: bool) -> Case:
    row = classified.row
    return case._replace(
        classified=classified,
        is_whole=True,
        family=title_key(row) if row.title or row.abstract or has_class else "",
        is_detailed=bool(row.abstract) or any("/" in symbol for symbol in own_symbols(row)),
    )


def _observed_until(row_id: str, value: object) -> date | None:
    try:
        return read_day(value) if value else None
    except ValueError as error:
        raise TrainingDataError(f"`outcome.observed_until` of {row_id!r} {error}") from None
