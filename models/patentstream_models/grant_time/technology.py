"""The linear effects of class and text on log pendency, within a sector, on numpy or on torch.

Backlogs come and go, so each term has an effect for each era, a span of about eight filing years.
Effects are interpolated between eras, and constant beyond the first and the last.
"""

from typing import NamedTuple

import numpy as np

from patentstream_models.columns.arrays import Array, library_of
from patentstream_models.columns.types import Doubles, FloatMatrix, Floats
from patentstream_models.features.terms import TEXT, Entries
from patentstream_models.grant_time.features import CLASS
from patentstream_models.networks.forward import Arrays

FACTORS = (TEXT, CLASS)


class Technology(NamedTuple):
    effects: Array
    """Terms by eras, in the logarithm of days."""
    usual: Array
    """Factors by eras: what an average filing's terms add up to."""
    log_narrowing: Array
    """Eras by sides of the median: the log of the spread's scale once the class is known.

    The sides differ, since a backlog explains why a case is slow, but hardly why another is fast.
    """

    @classmethod
    def among(cls, parameters: Arrays) -> Technology:
        return cls(*(parameters[name] for name in cls._fields))

    def shifts(self, entries: Entries, era_shares: Array) -> Array:
        """Filings by factors. Centred, so that merely having a text or a class has no effect."""
        by_era = entries.sums(self.effects) - self.usual
        return (by_era * era_shares[:, None]).sum(2) * entries.present

    def narrowing(self, has_class: Array, era_shares: Array) -> Array:
        return library_of(era_shares).exp(era_shares @ self.log_narrowing * has_class[:, None])


def era_shares(eras: Floats, years: Doubles) -> FloatMatrix:
    """Filings by eras: the weights that interpolate linearly between the two nearest eras."""
    numbers = np.arange(len(eras))
    nearness = 1 - abs(np.interp(years, eras, numbers)[:, None] - numbers)
    return np.maximum(nearness, 0, dtype=np.float32)
