"""Short texts split into lexicon words, with the column-wise tests that the rules are made of."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.lexicon import KNOWN_WORDS
from patentstream_models.columns.hashing import key_of
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup, Slots, slot_of
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Bytes, Flags, IntMatrix, Ints, Keys

NUMBERS = {word: number for number, word in enumerate(sorted(KNOWN_WORDS))}
"""A word's place in the lexicon."""
OTHER_WORD, NO_WORD = -1, -2

NOT_SPACE = np.arange(256) != ord(" ")
WORD_CHARACTERS = np.array(
    [byte >= 0x80 or chr(byte).isalnum() or chr(byte) == "_" for byte in range(256)]
)
"""The bytes of plain text that a regular expression takes for part of a word."""

_LAST_WORDS = 3


class WordColumn(NamedTuple):
    number: Ints

    @classmethod
    def of(cls, spellings: Spans) -> WordColumn:
        return cls(lexicon_lookup().places(spellings.keys()))

    def is_in(self, words: frozenset[str]) -> Flags:
        """`words` must come from the lexicon, since all other words share one number."""
        return members(words)[self.number]

    def equals(self, word: str) -> Flags:
        is_equal: Flags = self.number == NUMBERS[word]
        return is_equal


class WordLists:
    def __init__(self, text: Spans, word_bytes: Flags = NOT_SPACE) -> None:
        lookup = lexicon_lookup()
        of_word, of_row = _split(*text, word_bytes, lookup.slots, lookup.keys)
        self.text = text
        self.row, self._start, self._end, numbers = of_word
        self.words = WordColumn(numbers)
        """The words of all rows, concatenated. `row` gives the row of each."""
        self.sizes, self._stop, *chosen = of_row
        self.first, self.last, self.second_last, self.third_last = map(WordColumn, chosen)

    @cached_property
    def following(self) -> WordColumn:
        """For each word, the next one in its row."""
        following = np.empty_like(self.row)
        following[:-1] = self.words.number[1:]
        following[self._stop[self.sizes > 0] - 1] = NO_WORD
        return WordColumn(following)

    @property
    def spellings(self) -> Spans:
        return Spans(self.text.data, self._start, self._end)

    def tail(self, words: int) -> Spans:
        """The text of each row's last words."""
        start, is_longer = self.text.start.copy(), self.sizes > words
        start[is_longer] = self._start[self._stop[is_longer] - words]
        return Spans(self.text.data, start, self.text.end)

    def any(self, of_word: Flags) -> Flags:
        """The rows that have a flagged word."""
        found = np.zeros(len(self.sizes), np.bool_)
        found[self.row[of_word]] = True
        return found

    def has(self, words: frozenset[str]) -> Flags:
        return self.any(self.words.is_in(words))

    def has_only(self, words: frozenset[str]) -> Flags:
        return ~self.any(~self.words.is_in(words))


@cache
def lexicon_lookup() -> Lookup:
    return Lookup(Spans.of(NUMBERS).keys())


@cache
def members(words: frozenset[str]) -> Flags:
    return by_word(dict.fromkeys(words, 1), otherwise=0) > 0


def by_word(values: Mapping[str, int], otherwise: int) -> Ints:
    """A table indexed by word number. NO_WORD and OTHER_WORD find its two extra last entries."""
    table = np.full(len(NUMBERS) + 2, otherwise)
    table[[NUMBERS[word] for word in values]] = list(values.values())
    return table


@kernel
def _split(
    data: Bytes, start: Ints, end: Ints, word_bytes: Flags, slots: Slots, keys: Keys
) -> tuple[IntMatrix, IntMatrix]:
    """Splits each text into words, which are runs of `word_bytes`, and returns two tables.

    For each word: its row, start, end and lexicon number. For each row: its count of words, the
    index after its last word, and the numbers of its first, last, second last and third last word.
    """
    of_word = np.empty((4, (end.sum() - start.sum() + len(start)) // 2), np.int64)
    of_row, words = np.full((3 + _LAST_WORDS, len(start)), NO_WORD, np.int64), 0
    for row in range(len(start)):
        at, before = start[row], words
        while at < end[row]:
            first = at
            while at < end[row] and word_bytes[data[np.uint64(at)]]:
                at += 1
            if at > first:
                of_word[0, words], of_word[1, words], of_word[2, words] = row, first, at
                of_word[3, words] = slots[slot_of(slots, keys, key_of(data, first, at))]
                words += 1
            at += 1
        of_row[0, row], of_row[1, row] = words - before, words
        for place in range(min(_LAST_WORDS, words - before)):
            of_row[2, row], of_row[3 + place, row] = (
                of_word[3, before],
                of_word[3, words - 1 - place],
            )
    return of_word[:, :words].copy(), of_row
