"""Turns words into weighted bags of words and word pairs, a batch at a time."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup, Slots, slot_of
from patentstream_models.columns.ragged import edges_of, entries_of, rows_of
from patentstream_models.columns.types import Floats, Ints, Keys
from patentstream_models.text.scanning import keys_of
from patentstream_models.text.words import Words

_PAIR_WEIGHT = 0.5
_MIN_DOCUMENTS = 3


class Bags(NamedTuple):
    """A sparse matrix of documents by terms, in row order. Each row has unit length."""

    term: Ints
    weight: Floats
    sizes: Ints

    def rows(self, chosen: Ints) -> "Bags":
        entries = entries_of(self.sizes, chosen)
        return Bags(self.term[entries], self.weight[entries], self.sizes[chosen])


class Origins(NamedTuple):
    """For each entry of the bags, the two distinct words that made it. A word's are the same."""

    first: Ints
    second: Ints
    distinct_words: int

    def spread(self, per_entry: Floats) -> Floats:
        """Hands an amount for each entry back to its distinct words. A pair's get half each."""
        return _spread(per_entry, *self)


class Vocabulary:
    """Terms are numbered words first, then pairs."""

    def __init__(self, words: list[str], pairs: Ints, idf: Floats) -> None:
        """A pair is `first * len(words) + second`."""
        self.words = words
        self.pairs = pairs
        self.idf = idf
        self._words = Lookup(keys_of(words))
        self._pairs = Lookup(pairs.astype(np.uint64))

    @classmethod
    def fit(cls, read: Words, ignore: Collection[str], words: int, pairs: int) -> Self:
        """Keeps the commonest words and pairs among those in three documents or more."""
        frequency = read.document_frequency()
        ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
        kept = [w for w in ranked if frequency[w] >= _MIN_DOCUMENTS and w not in ignore][:words]

        number = Lookup(keys_of(kept)).places(read.key)
        known, word = read.where(number >= 0), number[number >= 0]
        passage, document = rows_of(known.passage_sizes), rows_of(known.sizes)
        together = passage[:-1] == passage[1:]
        keys = (word[:-1] * len(kept) + word[1:])[together]
        once_per_document = np.unique(keys * read.documents + document[1:][together])
        keys, seen = np.unique(once_per_document // read.documents, return_counts=True)
        commonest = np.argsort(-seen, kind="stable")[:pairs]
        commonest = np.sort(commonest[seen[commonest] >= _MIN_DOCUMENTS])

        word_idf = np.log(read.documents / np.array([frequency[word] for word in kept]))
        pair_idf = np.log(read.documents / seen[commonest]) * _PAIR_WEIGHT
        return cls(kept, keys[commonest], np.concatenate([word_idf, pair_idf]).astype(np.float32))

    def bag(self, words: Words, weights: Floats) -> tuple[Bags, Origins]:
        """Sublinear TF-IDF, where each occurrence counts as its weight. At 0 it is not read."""
        distinct = words.distinct
        term, count, sizes, first, second = _count_terms(
            self._words.places(distinct.key),
            distinct.of_word,
            weights,
            edges_of(words.passage_sizes),
            edges_of(words.passages),
            self._pairs.slots,
            self._pairs.keys,
            len(self.words),
        )
        weight = _unit_rows(np.log1p(count), self.idf, term, sizes)
        return Bags(term, weight, sizes), Origins(first, second, len(distinct.key))


@kernel
def _count_terms(
    number: Ints,
    of_word: Ints,
    weights: Floats,
    word_edges: Ints,
    passage_edges: Ints,
    pair_slots: Slots,
    pair_keys: Keys,
    vocabulary_words: int,
) -> tuple[Ints, Floats, Ints, Ints, Ints]:
    """Each document's terms with their summed weights, how many it has, and their `Origins`.

    `number` is that of each distinct word in the vocabulary, or -1. A pair is two known words that
    follow each other in a passage, whatever unknown ones lie between. It has the first's weight.
    """
    most = len(number) + len(of_word)
    term, count = np.empty(most, np.int64), np.empty(most, np.float32)
    first, second = np.empty(most, np.int64), np.empty(most, np.int64)
    sizes = np.empty(len(passage_edges) - 1, np.int64)
    # The latest entry of each term. One from before `row_start` belongs to an earlier document.
    word_entry = np.full(len(number), -1, np.int32)
    pair_entry = np.full(len(pair_keys), -1, np.int32)
    entries = 0
    for document in range(len(sizes)):
        row_start = entries
        for passage in range(passage_edges[document], passage_edges[document + 1]):
            previous, previous_weight = -1, np.float32(0)
            for occurrence in range(word_edges[passage], word_edges[passage + 1]):
                word, weight = of_word[occurrence], weights[occurrence]
                if number[word] < 0 or weight == 0:
                    continue
                if word_entry[word] < row_start:
                    term[entries], count[entries] = number[word], 0
                    first[entries], second[entries] = word, word
                    word_entry[word], entries = entries, entries + 1
                count[word_entry[word]] += weight
                if previous >= 0:
                    key = np.uint64(number[previous] * vocabulary_words + number[word])
                    pair = pair_slots[slot_of(pair_slots, pair_keys, key)]
                    if pair >= 0:
                        if pair_entry[pair] < row_start:
                            term[entries], count[entries] = vocabulary_words + pair, 0
                            first[entries], second[entries] = previous, word
                            pair_entry[pair], entries = entries, entries + 1
                        count[pair_entry[pair]] += previous_weight
                previous, previous_weight = word, weight
        sizes[document] = entries - row_start
    return term[:entries], count[:entries], sizes, first[:entries], second[:entries]


@kernel
def _unit_rows(frequency: Floats, idf: Floats, term: Ints, sizes: Ints) -> Floats:
    """Frequency times IDF, with each row scaled to unit length."""
    weight, begin = np.empty(len(term), np.float32), 0
    for size in sizes:
        squares = 0.0
        for entry in range(begin, begin + size):
            weight[entry] = frequency[entry] * idf[term[entry]]
            squares += weight[entry] * weight[entry]
        scale = np.float32(max(squares, 1e-18) ** -0.5)
        for entry in range(begin, begin + size):
            weight[entry] *= scale
        begin += size
    return weight


@kernel
def _spread(amounts: Floats, first: Ints, second: Ints, distinct_words: int) -> Floats:
    spread = np.zeros(distinct_words, np.float32)
    for entry in range(len(amounts)):
        half = amounts[entry] / np.float32(2)
        spread[first[entry]] += half
        spread[second[entry]] += half
    return spread
