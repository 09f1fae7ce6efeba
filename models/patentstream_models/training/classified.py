"""Training rows that the classifier has read, for the value and grant-time models to learn from."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from patentstream_models.classifier.predict import Classifier
from patentstream_models.events.filing import TrainingRow
from patentstream_models.features.classes import Classes, PredictedClasses
from patentstream_models.features.table import Table
from patentstream_models.training.sampling import BoundedSample

log = logging.getLogger(__name__)


MAX_SAMPLE_ROWS = 50_000
_UNREAD = dict.fromkeys(("claims", "metadata"))


class RowWithClasses(NamedTuple):
    row: TrainingRow
    """Without its claims, which only the classifier reads."""
    predicted: PredictedClasses
    """For all the rows that were classified together."""
    place: int
    """This row's index in `predicted`."""


def classify(rows: Sequence[TrainingRow], classifier: Classifier) -> list[RowWithClasses]:
    if not rows:
        return []
    predicted = classifier.classes(rows)
    return [
        RowWithClasses(row.model_copy(update=_UNREAD), predicted, at) for at, row in enumerate(rows)
    ]


def tabulate(classified: Sequence[RowWithClasses]) -> tuple[Table, Classes]:
    """The models' inputs. All the rows must come from the same call of `classify`."""
    table = Table([each.row for each in classified])
    places = np.array([each.place for each in classified])
    return table, Classes.of(table, classified[0].predicted.rows(places))


def bounded_sample[T](rows: Iterable[T], what: str) -> list[T]:
    """All the rows in their order, or a random sample if there are too many to keep in memory."""
    sample, total = BoundedSample[T](MAX_SAMPLE_ROWS), 0
    for row in rows:
        sample.add(row)
        total += 1
    if total > MAX_SAMPLE_ROWS:
        log.warning("Using a random %d of the %d %s", MAX_SAMPLE_ROWS, total, what)
    return sample.items()
