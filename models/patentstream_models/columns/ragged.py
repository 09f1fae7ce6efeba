"""Ragged arrays: rows of different lengths, laid end to end. `sizes` has each row's length."""

from collections.abc import Collection, Sized

import numpy as np

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.types import Floats, Ints


def sizes_of(rows: Collection[Sized]) -> Ints:
    return np.fromiter(map(len, rows), np.int64, len(rows))


def offsets_of(sizes: Ints) -> Ints:
    """Where each row starts, and then where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:])
    return offsets


def rows_of(sizes: Ints) -> Ints:
    """The row that each entry belongs to."""
    return np.arange(len(sizes)).repeat(sizes)


def places_within(sizes: Ints) -> Ints:
    """The index of each entry within its row."""
    return ranges(np.zeros_like(sizes), sizes)


def entries_of(sizes: Ints, chosen: Ints) -> Ints:
    """The flat indices of all entries of the chosen rows."""
    return ranges(offsets_of(sizes)[chosen], sizes[chosen])


@kernel
def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each row, end to end."""
    found = np.empty(sizes.sum(), np.int64)
    at = 0
    for row in range(len(sizes)):
        for place in range(sizes[row]):
            found[at] = starts[row] + place
            at += 1
    return found


@kernel
def largest(values: Floats, sizes: Ints, most: Ints, at_least: float) -> tuple[Ints, Ints]:
    """Top-k: the indices of each row's `most` largest values, largest first, and their count.

    Values below `at_least` are left out. Of equal values, the earlier comes first.
    """
    found, counts = np.empty(most.sum(), np.int64), np.zeros(len(sizes), np.int64)
    begin = first = 0
    for row in range(len(sizes)):
        count, bar = 0, at_least
        for entry in range(begin, begin + sizes[row]):
            value = values[entry]
            if not value >= bar or (count == most[row] and (count == 0 or value == bar)):
                continue
            count = min(count + 1, most[row])
            at = first + count - 1
            while at > first and values[found[at - 1]] < value:
                found[at] = found[at - 1]
                at -= 1
            found[at] = entry
            if count == most[row]:
                bar = values[found[first + count - 1]]
        counts[row] = count
        begin, first = begin + sizes[row], first + count
    return found[:first], counts
