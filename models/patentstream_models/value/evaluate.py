"""Scores the value model against `outcome.renewed_8y`."""

from collections.abc import Iterable

import numpy as np

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.filing import TrainingRow
from patentstream_models.store import Weights
from patentstream_models.training import require_rows
from patentstream_models.value.serve import Valuer


def renewed(row: TrainingRow) -> bool | None:
    return row.outcome.renewed_8y if row.outcome else None


def evaluate(
    weights: Weights, rows: Iterable[TrainingRow], classifier: Classifier
) -> dict[str, float]:
    valuer = Valuer(weights)
    scored = [
        (answer.part.probability, renewed(row))
        for batch in in_batches(row for row in rows if renewed(row) is not None)
        for row, answer in zip(batch, valuer.predict(batch, classifier.predict(batch)), strict=True)
        if answer.part
    ]
    high = np.array([probability for probability, label in scored if label])
    low = np.sort([probability for probability, label in scored if not label])
    require_rows(high, "rows where `outcome.renewed_8y` is true")
    require_rows(low, "rows where `outcome.renewed_8y` is false")
    outranked = (low.searchsorted(high, "left") + low.searchsorted(high, "right")) / 2

    probability, label = np.array(scored, dtype=float).T
    gap_by_decile = np.bincount((probability * 10).astype(int), probability - label)
    return {
        "rows": len(scored),
        "auc": float(outranked.mean() / len(low)),
        "calibration_error": float(np.abs(gap_by_decile).sum() / len(scored)),
    }
