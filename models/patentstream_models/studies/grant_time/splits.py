"""The study's table of features, split into training, validation and test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction import DictVectorizer

from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.ragged import rows_of
from patentstream_models.columns.types import Doubles
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.features.classes import Classes
from patentstream_models.features.table import Table
from patentstream_models.grant_time.features import Dates
from patentstream_models.grant_time.flags import FLAGS, UNKNOWN, Parents, digits_of, patterns_of
from patentstream_models.training.common import is_held_out, require_rows, require_split
from patentstream_models.training.grant_time.examples import GRANTED_ROWS
from patentstream_models.training.grant_time.sample import days_to_grant

_MIN_ROWS_WITH_FEATURE = 4
_OUTLIER_SHARE = 0.05
_COUNTS = ("num_claims", "num_inventors")


class Split(NamedTuple):
    features: Doubles
    days: Doubles


@dataclass(frozen=True)
class Splits:
    names: list[str]
    training: Split
    validation: Split
    test: Split
    test_rows: Sequence[TrainingRow]

    def without_outliers(self) -> Splits:
        """Filters only the training rows: without its outliers, a test set flatters any model."""
        forest = IsolationForest(contamination=_OUTLIER_SHARE, random_state=0)
        kept = forest.fit_predict(np.column_stack(self.training)) > 0
        return replace(self, training=Split(self.training.features[kept], self.training.days[kept]))


def prepare(
    test: Sequence[TrainingRow], known: Sequence[TrainingRow] | None, classifier: Classifier
) -> Splits:
    if known is None:
        known = [row for row in test if not is_held_out(row, one_in=3)]
        test = [row for row in test if is_held_out(row, one_in=3)]
    training = [row for row in known if not is_held_out(row)]
    validation = [row for row in known if is_held_out(row)]
    require_split(training, validation, GRANTED_ROWS)
    require_rows(test, GRANTED_ROWS)

    splits = training, validation, test
    named = [_named_features(rows, classifier) for rows in splits]
    vectoriser = DictVectorizer(sparse=False).fit(named[0])
    tables = [vectoriser.transform(each) for each in named]
    known_cells = np.nan_to_num(tables[0])
    kept = ((known_cells != 0).sum(0) >= _MIN_ROWS_WITH_FEATURE) & (known_cells.std(0) > 0)
    if not kept.any():
        raise TrainingDataError("the rows differ in no feature that is known at filing")
    centre = np.nanmean(tables[0][:, kept], axis=0)
    first, second, third = (
        Split(np.nan_to_num(table[:, kept] - centre), days_to_grant(rows))
        for table, rows in zip(tables, splits, strict=True)
    )
    return Splits(vectoriser.get_feature_names_out()[kept].tolist(), first, second, third, test)


def _named_features(rows: Sequence[TrainingRow], classifier: Classifier) -> list[dict[str, float]]:
    """Leaves out dates, which leak the answer, and citations, which are not known at filing."""
    table = Table(rows)
    has_entry_date = ~np.isnat(Dates.of(table).national_stage)
    digits = digits_of(patterns_of(table, Parents(table), has_entry_date))
    counts = [np.log1p(table.numbers(name)) for name in _COUNTS]
    numbers = np.column_stack([np.where(digits == UNKNOWN, np.nan, digits), *counts])
    found = [dict(zip((*FLAGS, *_COUNTS), each, strict=True)) for each in numbers.tolist()]

    names, (term, weight, sizes) = Classes.of(table, classifier.classes(rows)).terms
    for row, place, share in zip(rows_of(sizes), term, (2 * weight).tolist(), strict=True):
        found[row][f"class {names[place]}"] = share
    for features, country in zip(found, table["first_inventor_country"], strict=True):
        features.update({f"country {country}": 1.0} if country else {})
    return found
