"""Short texts as lists of words, and what the rules ask of those. A word is known by its key."""

from collections.abc import Collection
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from patentstream_models.claims.spans import Spans
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import edges_of, rows_of
from patentstream_models.columns.types import Bytes, Flags, Ints, Keys

WordSet = frozenset[str] | tuple[str, ...]

NOT_SPACE = np.arange(256) != ord(" ")
WORD_CHARACTERS = np.array(
    [byte >= 0x80 or chr(byte).isalnum() or byte == 95 for byte in range(256)]
)
"""The bytes of plain text that a regular expression takes for part of a word."""


class WordColumn(NamedTuple):
    key: Keys
    """0 where there is no word."""

    def is_in(self, words: WordSet) -> Flags:
        return self.places_in(words) >= 0

    def equals(self, word: str) -> Flags:
        is_equal: Flags = self.key == _lookup((word,)).keys[0]
        return is_equal

    def places_in(self, words: WordSet) -> Ints:
        """-1 for any other word."""
        return _lookup(words).places(self.key)


class WordLists:
    def __init__(self, text: Spans, word_bytes: Flags = NOT_SPACE) -> None:
        self.text = text
        start, end, self.sizes = _split(*text, word_bytes)
        self.spellings = Spans(text.data, start, end)
        self.words = WordColumn(self.spellings.keys())
        """Those of all rows, end to end."""
        self.row = rows_of(self.sizes)
        self._edges = edges_of(self.sizes)
        self._keys_or_none = np.concatenate([self.words.key, np.zeros(1, np.uint64)])

    @cached_property
    def first(self) -> WordColumn:
        return self._at(self._edges[:-1], self.sizes > 0)

    @cached_property
    def last(self) -> WordColumn:
        return self.from_end(1)

    def from_end(self, place: int) -> WordColumn:
        """The last word is at place 1."""
        return self._at(self._edges[1:] - place, self.sizes >= place)

    @cached_property
    def following(self) -> WordColumn:
        """For each word, the next one in its row."""
        place = np.arange(1, len(self.row) + 1)
        return self._at(place, place < self._edges[1:][self.row])

    def tail(self, words: int) -> Spans:
        """The text of each row's last words."""
        start, is_longer = self.text.start.copy(), self.sizes > words
        start[is_longer] = self.spellings.start[self._edges[1:][is_longer] - words]
        return Spans(self.text.data, start, self.text.end)

    def any(self, of_word: Flags) -> Flags:
        """The rows that have a flagged word."""
        found = np.zeros(len(self.sizes), np.bool_)
        found[self.row[of_word]] = True
        return found

    def has(self, words: WordSet) -> Flags:
        return self.any(self.words.is_in(words))

    def has_only(self, words: WordSet) -> Flags:
        return ~self.any(~self.words.is_in(words))

    def _at(self, places: Ints, exists: Flags) -> WordColumn:
        return WordColumn(self._keys_or_none[np.where(exists, places, -1)])


def lookup_of(words: Collection[str]) -> Lookup:
    return Lookup(Spans.of(words).keys())


_lookup = cache(lookup_of)


@kernel
def _split(data: Bytes, start: Ints, end: Ints, word_bytes: Flags) -> tuple[Ints, Ints, Ints]:
    """Where each run of `word_bytes` starts and ends, and how many each row has."""
    most = (end.sum() - start.sum() + len(start)) // 2
    starts, ends = np.empty(most, np.int64), np.empty(most, np.int64)
    sizes, words = np.zeros(len(start), np.int64), 0
    for row in range(len(start)):
        at = start[row]
        while at < end[row]:
            first = at
            while at < end[row] and word_bytes[data[np.uint64(at)]]:
                at += 1
            if at > first:
                starts[words], ends[words], words = first, at, words + 1
                sizes[row] += 1
            at += 1
    return starts[:words], ends[:words], sizes
