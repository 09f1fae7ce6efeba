"""Computes duplicate inputs only once on a CPU. Counts are small integers, so many repeat."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from patentstream_models.columns.arrays import Array
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import distinct_of
from patentstream_models.columns.types import Keys

_COLUMNS_AT_ONCE = 128  # so that the hidden layers stay in the processor's cache
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def once_for_each(function: Callable[[Array], Array], columns: Array) -> Array:
    """`function(columns)`, where `function` maps each column of a float32 matrix to a row."""
    if not isinstance(columns, np.ndarray):
        return function(columns)
    is_kept, place = distinct_of(_keys_of_columns(np.ascontiguousarray(columns).view(np.uint32)))
    distinct = columns.compress(is_kept, axis=1)
    starts = range(0, distinct.shape[1], _COLUMNS_AT_ONCE)
    rows = np.concatenate([function(distinct[:, at : at + _COLUMNS_AT_ONCE]) for at in starts])
    return rows.take(place, axis=0)


@kernel
def _keys_of_columns(bits: Annotated[NDArray[np.uint32], 2]) -> Keys:
    keys = np.zeros(bits.shape[1], np.uint64)
    for row in range(len(bits)):
        for column in range(len(keys)):
            key = (keys[column] ^ bits[row, column]) * _MIXER
            keys[column] = key ^ key >> np.uint64(32)
    return keys
