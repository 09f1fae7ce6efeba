"""A column of texts in one UTF-8 buffer, which is how kernels read them."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.ragged import offsets_of, sizes_of
from patentstream_models.columns.types import Bytes, Ints


class Texts(NamedTuple):
    buffer: bytes
    offsets: Ints
    """Text n is `buffer[offsets[n]:offsets[n + 1]]`."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        encoded = list(map(str.encode, texts))
        return cls(b"".join(encoded), offsets_of(sizes_of(encoded)))

    @property
    def data(self) -> Bytes:
        return np.frombuffer(self.buffer, np.uint8)

    def excerpts(self, starts: Ints, ends: Ints) -> NDArray[np.bytes_]:
        """Short slices of the buffer, as a column that can be written as JSON."""
        width = int((ends - starts).max(initial=1))
        return _padded(self.data, starts, ends, width).view(f"S{width}")

    def characters(self, starts: Ints, ends: Ints) -> Ints:
        """How many code points each slice of the buffer has."""
        return _characters(self.data, starts, ends)


@kernel
def _padded(data: Bytes, starts: Ints, ends: Ints, width: int) -> Bytes:
    padded = np.zeros(len(starts) * width, np.uint8)
    for row in range(len(starts)):
        for place in range(ends[row] - starts[row]):
            padded[row * width + place] = data[starts[row] + place]
    return padded


@kernel
def _characters(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    counts = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        stretch, count = data[starts[row] : ends[row]], 0
        for at in range(len(stretch)):
            count += stretch[at] & 0xC0 != 0x80  # all but UTF-8's continuation bytes
        counts[row] = count
    return counts
