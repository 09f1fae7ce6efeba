"""A column of strings that are slices of one UTF-8 buffer, so that cutting them copies nothing.

Literal text is given in lower case, and matches ASCII letters in either case.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patentstream_models.columns.hashing import keys_between
from patentstream_models.columns.kernels import kernel, kernel_helper
from patentstream_models.columns.ragged import offsets_of, sizes_of
from patentstream_models.columns.types import Bytes, Flags, Ints, Keys

Phrases = Annotated[Bytes, 2]
"""A row for each phrase, padded with at least one zero."""

_SPACE, _ZERO, _NINE, _CAPITAL_A, _CAPITAL_Z = b" 09AZ"
_LOWER_CASE = 0x20  # the bit that an ASCII capital lacks
_BLOCK = 64  # a search passes over so many bytes at a time, with vector instructions


class Spans(NamedTuple):
    data: Bytes
    start: Ints
    end: Ints

    @classmethod
    def of(cls, strings: Iterable[str]) -> Spans:
        encoded = list(map(str.encode, strings))
        data = np.frombuffer(b"".join(encoded), np.uint8)
        return cls.between(data, offsets_of(sizes_of(encoded)))

    @classmethod
    def between(cls, data: Bytes, offsets: Ints) -> Spans:
        return cls(data, offsets[:-1], offsets[1:])

    def rows(self, chosen: Ints | Flags) -> Spans:
        return Spans(self.data, self.start[chosen], self.end[chosen])

    def strings(self) -> list[str]:
        spans = zip(self.start.tolist(), self.end.tolist(), strict=True)
        buffer = self.data.data
        return [buffer[start:end].tobytes().decode() for start, end in spans]

    def padded(self) -> NDArray[np.bytes_]:
        """Short strings at one width, as a column that can be written as JSON."""
        width = int((self.end - self.start).max(initial=1))
        return _padded(*self, width).view(f"S{width}")

    def characters(self) -> Ints:
        """How many code points each string has."""
        return _characters(*self)

    def keys(self) -> Keys:
        """A hash of each string. Case matters."""
        return keys_between(*self)

    def packed(self) -> Spans:
        """Copies the strings, end to end, into a buffer that holds nothing else."""
        offsets = offsets_of(self.end - self.start)
        return Spans.between(_packed(self.data, self.start, offsets), offsets)

    def replaced(self, rows: Ints, strings: Iterable[str]) -> Spans:
        """This copies the whole buffer, unless there are no rows."""
        if not len(rows):
            return self
        new, start, end = Spans.of(strings), self.start.copy(), self.end.copy()
        start[rows], end[rows] = new.start + len(self.data), new.end + len(self.data)
        return Spans(np.concatenate([self.data, new.data]), start, end)

    def starting_at(self, places: Ints) -> Spans:
        """Moves each start to this position in the buffer, clamped to the span."""
        return Spans(self.data, np.minimum(np.maximum(places, self.start), self.end), self.end)

    def head(self, characters: int | Ints) -> Spans:
        return Spans(
            self.data, self.start, _head(*self, np.zeros(len(self.end), np.int64) + characters)
        )

    def without_prefix(self, phrases: tuple[str, ...]) -> Spans:
        """Takes off the first of the phrases that fits, as `starts_with` has it."""
        return Spans(self.data, _after_prefix(*self, as_phrases(phrases)), self.end)

    def leading_number(self, most_digits: int) -> tuple[Ints, Spans]:
        """The value of the first ASCII digits, or -1 if there are none, and what follows them."""
        number, after = _leading_number(*self, most_digits)
        return number, Spans(self.data, after, self.end)

    def starts_with(self, phrases: tuple[str, ...]) -> Flags:
        """A space at the end of a phrase also matches the end of the string."""
        return _after_prefix(*self, as_phrases(phrases)) > self.start

    def find(self, *literals: str) -> Ints:
        """Where in the buffer one of them first occurs, or else the end of the span."""
        return _find(*self, as_phrases(literals))

    def contains(self, *literals: str) -> Flags:
        return self.find(*literals) < self.end

    def is_ascii(self) -> Flags:
        return _is_ascii(*self)

    def passes(
        self, test: Callable[[str], object], where: Flags, starts: tuple[str, ...] = ()
    ) -> Flags:
        """Applies a test, such as a pattern's `match`, to the chosen rows. The others fail.

        Each tested row becomes a Python string, so rule most out beforehand: with `where`, or with
        `starts`, the phrases that a row must start with.
        """
        passed = where & self.starts_with(starts) if starts else where.copy()
        if len(rows := passed.nonzero()[0]):
            passed[rows] = list(map(bool, map(test, self.rows(rows).strings())))
        return passed


@cache
def as_phrases(phrases: tuple[str, ...]) -> Phrases:
    encoded = [phrase.encode() for phrase in phrases]
    width = max(map(len, encoded)) + 1
    return np.array(encoded, f"S{width}").view(np.uint8).reshape(-1, width)


@kernel_helper
def lower_case(byte: int) -> int:
    return byte | _LOWER_CASE if _CAPITAL_A <= byte <= _CAPITAL_Z else byte


@kernel_helper
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@kernel_helper
def agreeing(data: Bytes, start: int, end: int, phrases: Phrases, phrase: int) -> int:
    """How many leading bytes of the phrase match at `start`. Its padding marks a full match."""
    row, size = np.uint64(phrase), 0
    while start + size < end:
        wanted = phrases[row, np.uint64(size)]
        if (lower_case(data[np.uint64(start + size)]) != wanted) | (wanted == 0):
            end = 0  # a `break` here would make Numba count references to the arrays, slowly
        else:
            size += 1
    return size


@kernel
def _packed(data: Bytes, start: Ints, offsets: Ints) -> Bytes:
    packed = np.empty(offsets[-1], np.uint8)
    for row in range(len(start)):
        source, copy = data[start[row] :], packed[offsets[row] : offsets[row + 1]]
        for at in range(len(copy)):
            copy[at] = source[at]
    return packed


@kernel
def _padded(data: Bytes, start: Ints, end: Ints, width: int) -> Bytes:
    padded = np.zeros(len(start) * width, np.uint8)
    for row in range(len(start)):
        for place in range(end[row] - start[row]):
            padded[row * width + place] = data[start[row] + place]
    return padded


@kernel
def _characters(data: Bytes, start: Ints, end: Ints) -> Ints:
    counts = np.empty(len(start), np.int64)
    for row in range(len(start)):
        stretch, count = data[start[row] : end[row]], 0
        for at in range(len(stretch)):
            count += stretch[at] & 0xC0 != 0x80  # all but UTF-8's continuation bytes
        counts[row] = count
    return counts


@kernel
def _head(data: Bytes, start: Ints, end: Ints, characters: Ints) -> Ints:
    """Where each span's first characters end. A continuation byte of UTF-8 is no character."""
    cut = end.copy()
    for row in range(len(start)):
        at, missing = start[row], characters[row]
        while missing and at + missing < end[row]:
            stretch, at, missing = data[at : at + missing], at + missing, 0
            for place in range(len(stretch)):
                missing += stretch[place] & 0xC0 == 0x80
        if not missing:
            while at < end[row] and data[at] & 0xC0 == 0x80:
                at += 1
            cut[row] = at
    return cut


@kernel
def _leading_number(data: Bytes, start: Ints, end: Ints, most_digits: int) -> tuple[Ints, Ints]:
    numbers, after = np.empty(len(start), np.int64), np.empty(len(start), np.int64)
    for row in range(len(start)):
        at, number = start[row], 0
        while at < min(end[row], start[row] + most_digits) and is_digit(data[at]):
            at, number = at + 1, 10 * number + data[at] - _ZERO
        numbers[row], after[row] = number if at > start[row] else -1, at
    return numbers, after


@kernel
def _after_prefix(data: Bytes, start: Ints, end: Ints, phrases: Phrases) -> Ints:
    after = start.copy()
    for row in range(len(start)):
        at, stop = start[row], end[row]
        first = lower_case(data[at]) if at < stop else 0
        for phrase in range(len(phrases)):
            if phrases[phrase, 0] != first:
                continue
            size = agreeing(data, at, stop, phrases, phrase)
            is_at_end = at + size == stop and phrases[phrase, size] == _SPACE
            if not phrases[phrase, size + is_at_end]:
                after[row] += size
                break
    return after


@kernel
def _find(data: Bytes, start: Ints, end: Ints, literals: Phrases) -> Ints:
    found = end.copy()
    for literal in range(len(literals)):
        size = int(np.count_nonzero(literals[literal]))
        # A position is worth a closer look if the first, the middle and the last byte fit.
        sample = literals[literal, 0], literals[literal, size // 2], literals[literal, size - 1]
        for row in range(len(start)):
            stop = min(found[row], end[row] - size + 1)
            for block in range(start[row], stop, _BLOCK):
                if block + _BLOCK + size <= len(data):
                    is_promising = False
                    for at in range(_BLOCK):
                        is_promising |= _fits(data, block + at, size, sample)
                    if not is_promising:
                        continue
                for at in range(block, min(block + _BLOCK, stop)):
                    if not _fits(data, at, size, sample):
                        continue
                    if agreeing(data, at, end[row], literals, literal) == size:
                        found[row] = at
                        break
                if found[row] < stop:
                    break
    return found


@kernel_helper
def _fits(data: Bytes, at: int, size: int, sample: tuple[int, int, int]) -> bool:
    first, middle, last = sample
    differences = (
        data[np.uint64(at)] ^ first
        | data[np.uint64(at + size // 2)] ^ middle
        | data[np.uint64(at + size - 1)] ^ last
    )
    return bool(np.uint8(differences | _LOWER_CASE) == _LOWER_CASE)


@kernel
def _is_ascii(data: Bytes, start: Ints, end: Ints) -> Flags:
    is_ascii = np.empty(len(start), np.bool_)
    for row in range(len(start)):
        stretch, bits = data[start[row] : end[row]], np.uint8(0)
        for at in range(len(stretch)):
            bits = np.uint8(bits | stretch[at])
        is_ascii[row] = bits < 0x80
    return is_ascii
