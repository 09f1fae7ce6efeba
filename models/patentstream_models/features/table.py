"""A batch of filings as columns. Each column is made when a model first asks for it, and once."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from patentstream_models.columns.types import Days, Doubles
from patentstream_models.events.filing import FilingText
from patentstream_models.patents.claims.live import LiveClaims, read_claims
from patentstream_models.text.passages import SUMMARY_CHARS, documents_of
from patentstream_models.text.words import Words

_EPOCH = date(1970, 1, 1).toordinal()
_NO_DAY = np.iinfo(np.int64).min  # numpy's NaT


class Table:
    def __init__(self, filings: Sequence[FilingText]) -> None:
        """A field that a filing's class does not have counts as unknown."""
        self._rows = list(map(vars, filings))
        self._fields: dict[str, list[Any]] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, field: str) -> list[Any]:
        """The field of each filing, or None where it is unknown."""
        if field not in self._fields:
            self._fields[field] = [row.get(field) for row in self._rows]
        return self._fields[field]

    def numbers(self, field: str) -> Doubles:
        """Counts, or flags as 0 and 1. NaN is unknown."""
        return np.array(self[field], np.float64)

    def days(self, field: str) -> Days:
        """NaT is unknown."""
        since_1970 = [day.toordinal() - _EPOCH if day else _NO_DAY for day in self[field]]
        return np.array(since_1970, np.int64).view("datetime64[D]")

    @cached_property
    def claims(self) -> LiveClaims:
        return read_claims(self["claims"])

    @cached_property
    def documents(self) -> list[list[str]]:
        """The passages that the classifier reads."""
        return documents_of(self["title"], self["abstract"], self.claims.text, self.claims.sizes)

    @cached_property
    def words(self) -> Words:
        return Words.read(self.documents)

    @cached_property
    def summary_words(self) -> Words:
        """The words of the title and of the start of the abstract."""
        return self.words.leading(SUMMARY_CHARS)
