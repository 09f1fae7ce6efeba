"""Scores grant-time estimates against `outcome.grant_date`."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.filing import TrainingRow
from patentstream_models.grant_time.features import entry_date
from patentstream_models.grant_time.serve import GrantTimer
from patentstream_models.store import Weights
from patentstream_models.training import require_rows

GRANTED_ROWS = "rows with `filing_date` and a later `outcome.grant_date`"
_USUAL_WAIT_YEARS = 3


def entry_and_grant(row: TrainingRow) -> tuple[date, date] | None:
    if not (row.filing_date and row.outcome and row.outcome.grant_date):
        return None
    entered = entry_date(row, row.filing_date)
    return (entered, row.outcome.grant_date) if entered < row.outcome.grant_date else None


def evaluate(
    weights: Weights, rows: Iterable[TrainingRow], classifier: Classifier
) -> dict[str, float]:
    """Days count from entry. Rows granted in the same year are given the same filing date."""
    timer = GrantTimer(weights)
    results = []
    for batch in in_batches((row, dates) for row in rows if (dates := entry_and_grant(row))):
        undated = [_as_filed_with_its_peers(row, granted) for row, (_, granted) in batch]
        answers = timer.predict(undated, classifier.predict(undated))
        results += [
            ((granted - entered).days, part.p10_days, part.median_days, part.p90_days)
            for (_, (entered, granted)), answer in zip(batch, answers, strict=True)
            if (part := answer.part)
        ]
    require_rows(results, GRANTED_ROWS)
    days, p10, median, p90 = np.array(results).T
    return {
        "rows": len(results),
        "mean_absolute_error_days": float(np.abs(days - median).mean()),
        "best_constant_error_days": float(np.abs(days - np.median(days)).mean()),
        "interval_coverage": float(((p10 <= days) & (days <= p90)).mean()),
    }


def _as_filed_with_its_peers(row: TrainingRow, granted: date) -> TrainingRow:
    filed = date(granted.year - _USUAL_WAIT_YEARS, 7, 1)
    return row.model_copy(
        update={
            "kind": None,
            "filing_date": filed,
            "national_stage_date": row.national_stage_date and filed,
            "publication_date": None,
        }
    )
