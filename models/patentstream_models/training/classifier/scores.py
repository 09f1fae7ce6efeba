"""Accuracy, calibration and coverage of a classifier's answers."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.types import Ints
from patentstream_models.events.classification import Classification
from patentstream_models.events.filing import FilingText
from patentstream_models.features.table import Table
from patentstream_models.patents.cpc import SECTION_LABELS
from patentstream_models.training.common import Track
from patentstream_models.training.reliability import Bin, calibration_error, reliability
from patentstream_models.training.report import Row


class Result(NamedTuple):
    main: str
    """The office's main subclass."""
    found: Classification | None


def classifications(
    classifier: Classifier, filings: Sequence[FilingText], track: Track = iter
) -> list[Classification | None]:
    batches = list(batched(filings, 128))
    parts = (classifier.predict(Table(batches[at])) for at in track(range(len(batches))))
    return [each for part in parts for each in part.objects(Classification)]


def summary(results: Sequence[Result]) -> dict[str, float]:
    """A filing that gets no class counts as wrong."""
    classed = [(main, found) for main, found in results if found]
    hits = {
        "top1": sum(main == got.subclasses[0].code for main, got in classed),
        "top5": sum(main in [each.code for each in got.subclasses] for main, got in classed),
        "section": sum(main[0] == got.section.code for main, got in classed),
        "set_coverage": sum(main in got.prediction_set for main, got in classed),
    }
    return {
        "rows": len(results),
        **{name: count / len(results) for name, count in hits.items()},
        "set_size": sum(len(got.prediction_set) for _, got in classed) / max(1, len(classed)),
        "calibration_error": calibration_error(reliability_of(results)),
        "without_class": len(results) - len(classed),
    }


def reliability_of(results: Sequence[Result]) -> list[Bin]:
    best = [(main, found.subclasses[0]) for main, found in results if found]
    return reliability((each.probability, each.code == main) for main, each in best)


def confusion(results: Sequence[Result]) -> Ints:
    """The confusion matrix: a row for each of the office's sections, and a column for ours."""
    sections = list(SECTION_LABELS)
    counts = np.zeros((len(sections), len(sections)), np.int64)
    for main, found in results:
        if found:
            counts[sections.index(main[0]), sections.index(found.section.code)] += 1
    return counts


def by_section(results: Sequence[Result]) -> list[Row]:
    """Precision, recall and F1 of each section, and their means weighted by rows."""
    counts = confusion(results)
    rows = np.array([sum(main[0] == code for main, _ in results) for code in SECTION_LABELS])
    columns = {
        "precision": counts.diagonal() / counts.sum(0).clip(min=1),
        "recall": counts.diagonal() / rows.clip(min=1),
        "f1": 2 * counts.diagonal() / (counts.sum(0) + rows).clip(min=1),
    }
    table: list[Row] = [
        {
            "section": f"{code} {label}",
            "rows": int(rows[at]),
            **{name: float(column[at]) for name, column in columns.items()},
        }
        for at, (code, label) in enumerate(SECTION_LABELS.items())
    ]
    means = {name: float(np.average(column, weights=rows)) for name, column in columns.items()}
    return [*table, {"section": "All, weighted by rows", "rows": len(results), **means}]
