"""The column of factors or drivers: what moved each filing's estimate, and by how much."""

import numpy as np
from numpy.typing import NDArray

from patentstream_models.columns.nested import Choices, Lists
from patentstream_models.columns.types import Flags


def strongest_first(
    names: Choices, key: str, effects: NDArray[np.float64] | NDArray[np.int64], shown: Flags
) -> Lists:
    """Takes matrices of filings by names. Gives objects with `name`, and the effect under `key`.

    Equally strong effects keep the order of `names`.
    """
    column = (-abs(effects)).argsort(axis=1, kind="stable")
    cell = column + np.arange(0, effects.size, effects.shape[1])[:, None]
    kept = shown.take(cell)
    return Lists.where(kept, {"name": names[column[kept]], key: effects.take(cell[kept])})
