"""Keeps a random sample of the granted rows that pass by, however large their file."""

import random
from collections.abc import Iterable, Iterator

from patentstream_models.filing import TrainingRow
from patentstream_models.grant_time.cases import grant_date
from patentstream_models.grant_time.features import entry_date

SAMPLE_ROWS = 3_000


class Sample:
    def __init__(self) -> None:
        self.rows: list[TrainingRow] = []
        self._met = 0
        self._random = random.Random(0)

    def add(self, row: TrainingRow) -> None:
        if days_to_grant(row) <= 0 or row.why_not_us_utility():
            return
        self._met += 1
        if len(self.rows) < SAMPLE_ROWS:
            self.rows.append(row)
        elif (place := self._random.randrange(self._met)) < SAMPLE_ROWS:
            self.rows[place] = row

    def watching(self, rows: Iterable[TrainingRow]) -> Iterator[TrainingRow]:
        for row in rows:
            self.add(row)
            yield row


def days_to_grant(row: TrainingRow) -> int:
    """From entry. 0 without both dates."""
    granted = grant_date(row)
    return (granted - entry_date(row, row.filing_date)).days if granted and row.filing_date else 0
