"""Keeps a bounded random sample of the granted rows for the study, while a file is being read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from patentstream_models.columns.types import Doubles
from patentstream_models.events.filing import TrainingRow, why_not_us_utility
from patentstream_models.features.table import Table
from patentstream_models.grant_time.features import Dates, days_between
from patentstream_models.training.grant_time.examples import grant_dates
from patentstream_models.training.sampling import BoundedSample

SAMPLE_ROWS = 3_000


class Sample:
    def __init__(self) -> None:
        self._sample = BoundedSample[TrainingRow](SAMPLE_ROWS)

    @property
    def rows(self) -> list[TrainingRow]:
        return self._sample.items()

    def add(self, rows: Iterable[TrainingRow]) -> None:
        for _ in self.watching(rows):
            pass

    def watching(self, rows: Iterable[TrainingRow]) -> Iterator[TrainingRow]:
        for batch in batched(rows, 128):
            for row, days in zip(batch, days_to_grant(batch), strict=True):
                if days > 0 and not why_not_us_utility(row):
                    self._sample.add(row)
            yield from batch


def days_to_grant(rows: Sequence[TrainingRow]) -> Doubles:
    """The days from entry to grant, or NaN if either date is unknown."""
    return days_between(Dates.of(Table(rows)).entered, grant_dates(rows))
