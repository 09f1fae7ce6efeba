"""A classifier's columns as one object for each filing."""

from typing import NamedTuple

from patentstream_models.events.classification import Classification
from patentstream_models.features.table import Table


class Answer(NamedTuple):
    part: Classification | None
    warnings: list[str]


def answers_of(classifier, filings):
    part = classifier.predict(Table(filings))
    found = enumerate(part.objects(Classification))
    return [Answer(each, part.warnings.get(row, [])) for row, each in found]
