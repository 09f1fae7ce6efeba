"""The words of a batch of documents, as flat arrays that every text model starts from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import slot_of, slots_for
from patentstream_models.columns.ragged import (
    entries_of,
    offsets_of,
    places_within,
    ranges,
    rows_of,
    sizes_of,
)
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Flags, Floats, Ints, Keys
from patentstream_models.text.passages import PASSAGE_WEIGHTS
from patentstream_models.text.scanning import keys_of, scan, stem


class Distinct(NamedTuple):
    """Each document's distinct stems, in the order in which they first occur."""

    key: Keys
    first: Ints
    """The index of each stem's first occurrence."""
    sizes: Ints
    """How many distinct stems each document has."""
    of_word: Ints
    """For each occurrence, the index of its stem in `key` and `first`."""

    def totals(self, word: Ints, amounts: Floats) -> Floats:
        """Sums the amounts by distinct word. `word` has the distinct word of each amount."""
        return np.bincount(word, amounts, len(self.key)).astype(np.float32)


@dataclass(frozen=True)
class Words:
    texts: Spans
    key: Keys
    """For each occurrence of a word, in reading order, the key of its stem."""
    start: Ints
    end: Ints
    """`start:end` are the occurrence's bytes in the buffer of `texts`."""
    place: Ints
    """How many words come before it in its passage, counting any that `where` has removed."""
    passage_sizes: Ints
    """For each passage, how many words it has."""
    passages: Ints
    """For each document, how many passages it has."""

    @classmethod
    def read(cls, documents: Sequence[Sequence[str]]) -> Words:
        """A document is a list of passages: the title, the abstract and then claims."""
        texts = Spans.of(chain.from_iterable(documents))
        key, start, end, sizes = scan(texts)
        passages = sizes_of(documents)
        return cls(texts, key, start, end, places_within(sizes), sizes, passages)

    def __len__(self) -> int:
        return len(self.key)

    @property
    def documents(self) -> int:
        return len(self.passages)

    @cached_property
    def parts(self) -> Ints:
        """For each passage, its index in its document."""
        return places_within(self.passages)

    @cached_property
    def sizes(self) -> Ints:
        """For each document, how many words it has."""
        offsets = offsets_of(self.passage_sizes)[offsets_of(self.passages)]
        return offsets[1:] - offsets[:-1]

    @cached_property
    def distinct(self) -> Distinct:
        return Distinct(*_distinct(self.key, self.sizes))

    def weights(self, by_part: Floats = PASSAGE_WEIGHTS) -> Floats:
        """For each occurrence, the weight of its passage. The last weight is for all later ones."""
        return by_part.take(self.parts, mode="clip").repeat(self.passage_sizes)

    def spellings(self, occurrences: Ints) -> Spans:
        return Spans(self.texts.data, self.start[occurrences], self.end[occurrences])

    def leading(self, characters: Sequence[int]) -> Words:
        """The words of each document's first passages, each cut after so many characters.

        No occurrence may have been removed, and every document must have those passages.
        """
        chosen = (offsets_of(self.passages)[:-1, None] + np.arange(len(characters))).ravel()
        texts, limits = self.texts.rows(chosen), np.tile(characters, self.documents)
        if (texts.end - texts.start > limits).any():  # a cut inside a word changes its key
            return Words.read(list(batched(texts.head(limits).strings(), len(characters))))
        return self._of_passages(chosen, np.full(self.documents, len(characters)))

    def where(self, kept: Flags) -> Words:
        """Only the occurrences that are flagged."""
        passage = rows_of(self.passage_sizes)[kept]
        return self._taken(kept, np.bincount(passage, minlength=len(self.parts)), self.passages)

    def rows(self, chosen: Ints) -> Words:
        """These documents as a batch of their own. One may be chosen several times."""
        return self._of_passages(entries_of(self.passages, chosen), self.passages[chosen])

    def _of_passages(self, chosen: Ints, passages: Ints) -> Words:
        sizes = self.passage_sizes[chosen]
        return self._taken(ranges(offsets_of(self.passage_sizes)[chosen], sizes), sizes, passages)

    def _taken(self, at: Flags | Ints, passage_sizes: Ints, passages: Ints) -> Words:
        columns = self.key[at], self.start[at], self.end[at], self.place[at]
        return Words(self.texts, *columns, passage_sizes, passages)

    def document_frequency(self) -> dict[str, int]:
        """For each stem, how many documents have it."""
        _, at, counts = np.unique(self.distinct.key, return_index=True, return_counts=True)
        stems = map(stem, self.spellings(self.distinct.first[at]).strings())
        return dict(zip(stems, counts.tolist(), strict=True))

    def usual_spellings(self, stems: Sequence[str]) -> list[str]:
        """The commonest form of each stem, since a stem such as "apparatu" may be no word."""
        first = self.distinct.first[np.isin(self.distinct.key, keys_of(stems))]
        counts = Counter(map(str.lower, self.spellings(first).strings()))
        usual = {stem(spelling): spelling for spelling, _ in reversed(counts.most_common())}
        return [usual[each] for each in stems]


@kernel
def _distinct(keys: Keys, sizes: Ints) -> tuple[Keys, Ints, Ints, Ints]:
    """The columns of `Distinct`, by a hash table for each document."""
    distinct_keys, first = np.empty(len(keys), np.uint64), np.empty(len(keys), np.int64)
    counts, of_word = np.empty(len(sizes), np.int64), np.empty(len(keys), np.int64)
    begin = found = 0
    for document in range(len(sizes)):
        slots, before = np.full(slots_for(sizes[document]), -1, np.int32), found
        for word in range(begin, begin + sizes[document]):
            slot = slot_of(slots, distinct_keys, keys[word])
            if slots[slot] < 0:
                slots[slot], distinct_keys[found], first[found] = found, keys[word], word
                found += 1
            of_word[word] = slots[slot]
        counts[document], begin = found - before, begin + sizes[document]
    return distinct_keys[:found], first[:found], counts, of_word
