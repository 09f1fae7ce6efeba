"""The classifier's best subclasses, which the value and grant-time models read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.types import DoubleMatrix, Flags, IntMatrix, Ints


class PredictedClasses(NamedTuple):
    codes: Sequence[str]
    """All the classifier's subclasses. The same object for every batch."""
    best: IntMatrix
    """For each filing, the indices in `codes` of the best five, or of all if there are fewer."""
    probability: DoubleMatrix
    """The probability of each of those, rounded as in the event."""
    answered: Flags
    """Where this is false, the row means nothing."""

    def rows(self, chosen: Ints | Flags) -> "PredictedClasses":
        columns = self.best[chosen], self.probability[chosen], self.answered[chosen]
        return PredictedClasses(self.codes, *columns)

    @classmethod
    def joined(cls, batches: Sequence["PredictedClasses"]) -> "PredictedClasses":
        codes, *columns = zip(*batches, strict=True)
        return cls(codes[0], *map(np.concatenate, columns))
