"""Keys that stand for strings in kernels: the 64-bit FNV-1a hash of their bytes."""

import numpy as np

from patentstream_models.columns.kernels import kernel, kernel_helper
from patentstream_models.columns.types import Bytes, Ints, Keys

EMPTY_KEY = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x100000001B3)


@kernel_helper
def with_byte(key: np.uint64, byte: int) -> np.uint64:
    """The key of the string that has one more byte at its end."""
    return (key ^ np.uint64(byte)) * _PRIME


@kernel_helper
def key_of(data: Bytes, start: int, end: int) -> np.uint64:
    key = EMPTY_KEY
    for at in range(start, end):
        key = with_byte(key, data[np.uint64(at)])
    return key


@kernel
def keys_between(data: Bytes, starts: Ints, ends: Ints) -> Keys:
    keys = np.empty(len(starts), np.uint64)
    for row in range(len(starts)):
        keys[row] = key_of(data, starts[row], ends[row])
    return keys
