"""Turns words into weighted bags of words and word pairs (bigrams), a batch at a time."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import entries_of, offsets_of, rows_of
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

    def rows(self, chosen: Ints) -> Bags:
        entries = entries_of(self.sizes, chosen)
        return Bags(self.term[entries], self.weight[entries], self.sizes[chosen])


class Origins(NamedTuple):
    """The two distinct words behind each entry of the bags. For a unigram they are the same."""

    first: Ints
    second: Ints
    distinct_words: int

    def spread(self, per_entry: Floats) -> Floats:
        """Credits each entry's amount to its distinct words. A bigram's words get half each."""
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
        """Sublinear TF-IDF, where each occurrence counts as its weight. One of 0 is skipped."""
        distinct = words.distinct
        number = self._words.places(distinct.key)
        word, weight, pair_key, known_sizes = _known_words(
            number, distinct.of_word, weights, words.passage_sizes, len(self.words)
        )
        known_offsets = offsets_of(known_sizes)[offsets_of(words.passages)]
        pair = self._pairs.places(pair_key)
        term, count, sizes, first, second = _count_terms(
            number,
            distinct.sizes,
            word,
            weight,
            pair,
            known_offsets,
            len(self.words),
            len(self.pairs),
        )
        weight = _unit_rows(np.log1p(count), self.idf, term, sizes)
        return Bags(term, weight, sizes), Origins(first, second, len(distinct.key))


@kernel
def _known_words(
    number: Ints, of_word: Ints, weights: Floats, passage_sizes: Ints, vocabulary_words: int
) -> tuple[Ints, Floats, Keys, Ints]:
    """The occurrences that are read: their distinct word, weight, pair, and count by passage.

    `number` is that of each distinct word in the vocabulary, or -1. An occurrence forms a pair with
    the known word before it in its passage, whatever unknown ones lie between.
    """
    word, weight = np.empty(len(of_word), np.int64), np.empty(len(of_word), np.float32)
    pair_key, sizes = np.empty(len(of_word), np.uint64), np.empty_like(passage_sizes)
    begin = kept = 0
    for passage in range(len(sizes)):
        before, previous = kept, -1  # which makes a key that no listed pair has
        for at in range(begin, begin + passage_sizes[passage]):
            # Written in any case, and kept only if read: a branch here could not be predicted.
            own = number[of_word[at]]
            word[kept], weight[kept] = of_word[at], weights[at]
            pair_key[kept] = previous * vocabulary_words + own
            is_read = (own >= 0) & (weights[at] != 0)
            previous, kept = own if is_read else previous, kept + is_read
        sizes[passage], begin = kept - before, begin + passage_sizes[passage]
    return word[:kept], weight[:kept], pair_key[:kept], sizes


@kernel
def _count_terms(
    number: Ints,
    distinct_sizes: Ints,
    word: Ints,
    weight: Floats,
    pair: Ints,
    offsets: Ints,
    vocabulary_words: int,
    vocabulary_pairs: int,
) -> tuple[Ints, Floats, Ints, Ints, Ints]:
    """Each document's terms with their summed weights, how many it has, and their `Origins`.

    `word`, `weight` and `pair` are of the occurrences that are read, and `offsets` says where each
    document's begin. A pair counts as much as its first word.
    """
    most = len(number) + len(word)
    term, count = np.empty(most, np.int64), np.empty(most, np.float32)
    first, second = np.empty(most, np.int64), np.empty(most, np.int64)
    totals = np.zeros(len(number), np.float32)
    for at in range(len(word)):
        totals[word[at]] += weight[at]
    # Each pair's latest entry. One from before `row_start` belongs to an earlier document.
    entry_of_pair = np.full(vocabulary_pairs, -1, np.int32)
    sizes, entries, begin = np.empty_like(distinct_sizes), 0, 0
    for document in range(len(sizes)):
        row_start = entries
        for own in range(begin, begin + distinct_sizes[document]):
            term[entries], count[entries] = number[own], totals[own]
            first[entries], second[entries] = own, own
            entries += totals[own] != 0
        for at in range(offsets[document], offsets[document + 1]):
            if pair[at] >= 0:
                if entry_of_pair[pair[at]] < row_start:
                    term[entries], count[entries] = vocabulary_words + pair[at], 0
                    first[entries], second[entries] = word[at - 1], word[at]
                    entry_of_pair[pair[at]], entries = entries, entries + 1
                count[entry_of_pair[pair[at]]] += weight[at - 1]
        sizes[document], begin = entries - row_start, begin + distinct_sizes[document]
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
