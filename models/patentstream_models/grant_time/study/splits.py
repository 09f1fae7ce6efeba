"""The study's table of features, in a training, a validation and a test part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction import DictVectorizer

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.errors import TrainingDataError
from patentstream_models.filing import TrainingRow
from patentstream_models.grant_time.cases import GRANTED_ROWS
from patentstream_models.grant_time.features import CLASS, FLAGS, features_of
from patentstream_models.grant_time.population import Floats
from patentstream_models.grant_time.sample import days_to_grant
from patentstream_models.training import is_held_out, require_rows, require_split

_MIN_ROWS_WITH_FEATURE = 4
_OUTLIER_SHARE = 0.05


class Part(NamedTuple):
    features: Floats
    days: Floats


@dataclass(frozen=True)
class Splits:
    names: list[str]
    training: Part
    validation: Part
    test: Part
    test_rows: Sequence[TrainingRow]

    def without_outliers(self) -> "Splits":
        """Only the training part is filtered: on fewer odd test rows any model looks better."""
        forest = IsolationForest(contamination=_OUTLIER_SHARE, random_state=0)
        kept = forest.fit_predict(np.column_stack(self.training)) > 0
        return replace(self, training=Part(self.training.features[kept], self.training.days[kept]))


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

    parts = training, validation, test
    named = [_named_features(rows, classifier) for rows in parts]
    vectoriser = DictVectorizer(sparse=False).fit(named[0])
    tables = [vectoriser.transform(each) for each in named]
    known_cells = np.nan_to_num(tables[0])
    kept = ((known_cells != 0).sum(0) >= _MIN_ROWS_WITH_FEATURE) & (known_cells.std(0) > 0)
    if not kept.any():
        raise TrainingDataError("the rows differ in no feature that is known at filing")
    centre = np.nanmean(tables[0][:, kept], axis=0)
    first, second, third = (
        Part(np.nan_to_num(table[:, kept] - centre), np.array([*map(days_to_grant, rows)], float))
        for table, rows in zip(tables, parts, strict=True)
    )
    return Splits(vectoriser.get_feature_names_out()[kept].tolist(), first, second, third, test)


def _named_features(rows: Sequence[TrainingRow], classifier: Classifier) -> list[dict[str, float]]:
    """No dates, which give the answer away, and no citations, which come later."""
    found = []
    for batch in in_batches(rows):
        for row, classified in zip(batch, classifier.predict(batch), strict=True):
            features = features_of(row, row, classified)
            classes = features.technology.names[CLASS]
            counts = {"num_claims": row.num_claims, "num_inventors": row.num_inventors}
            country = row.first_inventor_country
            found.append(
                dict(zip(FLAGS, features.flags, strict=True))
                | {name: math.nan if n is None else math.log1p(n) for name, n in counts.items()}
                | {f"class {name}": 2 * weight for name, weight in classes.items()}
                | ({f"country {country}": 1.0} if country else {})
            )
    return found
