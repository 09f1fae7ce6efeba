"""A hash table that kernels can read: from a 64-bit key to its index in a list."""

import numpy as np
from numpy.typing import NDArray

from patentstream_models.columns.kernels import kernel, kernel_helper
from patentstream_models.columns.types import Flags, Ints, Keys

Slots = NDArray[np.int32]

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing
_SLOTS_PER_KEY = 4  # so that looking for an absent key mostly ends at the first slot


class Lookup:
    def __init__(self, keys: Keys) -> None:
        self.slots = _slots_of(keys)
        self.keys = keys if len(keys) else np.zeros(1, np.uint64)

    def places(self, keys: Keys) -> Ints:
        """The index of each key, or -1 for one that is not listed."""
        return _places(self.slots, self.keys, keys)


def distinct_of(keys: Keys) -> tuple[Flags, Ints]:
    """Flags one occurrence of each key, and gives every key's index among the flagged."""
    stands_for = Lookup(keys).places(keys)
    is_kept = stands_for == np.arange(len(keys))
    return is_kept, is_kept.cumsum()[stands_for] - 1


@kernel_helper
def slots_for(keys: int) -> int:
    """A power of two, with room to spare."""
    slots = 8
    while slots < _SLOTS_PER_KEY * keys:
        slots *= 2
    return slots


@kernel_helper
def _first_slot(slots: Slots, key: np.uint64) -> np.uint64:
    return key * _MIXER >> np.uint64(32) & np.uint64(len(slots) - 1)


@kernel_helper
def slot_of(slots: Slots, keys: Keys, key: np.uint64) -> np.uint64:
    """Linear probing: the slot that holds the key's index, or else the free slot where it belongs.

    A free slot holds -1. `keys` must not be empty.
    """
    mask, slot = np.uint64(len(slots) - 1), _first_slot(slots, key)
    # With `&` for `and`, hits and misses take the same branch, which the processor can predict.
    while (slots[slot] >= 0) & (keys[slots[slot]] != key):
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def _slots_of(keys: Keys) -> Slots:
    slots = np.full(slots_for(len(keys)), -1, np.int32)
    for place in range(len(keys)):
        slots[slot_of(slots, keys, keys[place])] = place
    return slots


@kernel
def _places(slots: Slots, listed: Keys, keys: Keys) -> Ints:
    """The first loop has no branch, so the processor can wait for many cache misses at once."""
    places, collided = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    collisions = 0
    for at in range(len(keys)):
        place = slots[_first_slot(slots, keys[at])]
        places[at], collided[collisions] = place, at
        collisions += (place >= 0) & (listed[place] != keys[at])
    for at in collided[:collisions]:
        places[at] = slots[slot_of(slots, listed, keys[at])]
    return places
