"""Turns texts into weighted bags of words and word pairs, a batch at a time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.text.words import Document, Floats, Ints, Words, entries_of

_PAIR_WEIGHT = 0.5
_MIN_DOCUMENTS = 3


@dataclass(frozen=True)
class Bags:
    """A sparse matrix of documents by terms, in row order. Each row has unit length."""

    term: Ints
    weight: Floats
    sizes: Ints

    @cached_property
    def document(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def rows(self, chosen: Ints) -> "Bags":
        entries = entries_of(self.sizes, chosen)
        return Bags(self.term[entries], self.weight[entries], self.sizes[chosen])


class Origins(NamedTuple):
    """For each occurrence of a term: its entry in the bags, its share of that, and its words."""

    entry: Ints
    share: Floats
    first: Ints
    second: Ints
    """The same as `first`, unless the term is a pair."""

    def spread(self, per_entry: Floats, words: int) -> Floats:
        """Hands an amount for each entry back to the words that made it."""
        half = per_entry[self.entry] * self.share / 2
        total = np.bincount(self.first, half, words) + np.bincount(self.second, half, words)
        return total.astype(np.float32)


class Vocabulary:
    """Terms are numbered words first, then pairs."""

    def __init__(self, words: list[str], pairs: Ints, idf: Floats) -> None:
        self.words = words
        self.pairs = pairs
        self.idf = idf
        self._numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def fit(
        cls, texts: Words | Sequence[Document], ignore: Collection[str], words: int, pairs: int
    ) -> Self:
        """Keeps the commonest words and pairs among those in three documents or more."""
        read = texts if isinstance(texts, Words) else Words.read(texts)
        frequency = read.document_frequency()
        ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
        kept = [w for w in ranked if frequency[w] >= _MIN_DOCUMENTS and w not in ignore][:words]

        word = read.numbers_in({each: number for number, each in enumerate(kept)})
        first, second = _neighbours(read, np.flatnonzero(word >= 0))
        keys = word[first] * len(kept) + word[second]
        once_per_document = np.unique(keys * read.documents + read.document[first])
        keys, seen = np.unique(once_per_document // read.documents, return_counts=True)
        commonest = np.argsort(-seen, kind="stable")[:pairs]
        commonest = np.sort(commonest[seen[commonest] >= _MIN_DOCUMENTS])

        word_idf = np.log(read.documents / np.array([frequency[word] for word in kept]))
        pair_idf = np.log(read.documents / seen[commonest]) * _PAIR_WEIGHT
        return cls(kept, keys[commonest], np.concatenate([word_idf, pair_idf]).astype(np.float32))

    def encode(self, documents: Sequence[Document]) -> Bags:
        return self.bag(Words.read(documents))[0]

    def bag(self, words: Words) -> tuple[Bags, Origins]:
        """Sublinear TF-IDF, where an occurrence counts as its passage's weight."""
        word = words.numbers_in(self._numbers)
        known = np.flatnonzero(word >= 0)
        first, second = _neighbours(words, known)
        keys = word[first] * len(self.words) + word[second]
        slot = np.searchsorted(self.pairs, keys)
        listed = np.append(self.pairs, -1)[slot] == keys

        terms = np.concatenate([word[known], len(self.words) + slot[listed]])
        first, second = np.append(known, first[listed]), np.append(known, second[listed])
        cells, entry = np.unique(words.document[first] * len(self.idf) + terms, return_inverse=True)
        document, term = np.divmod(cells, len(self.idf))
        count = np.bincount(entry, words.weight[first])
        weight = np.log1p(count) * self.idf[term]
        length = np.sqrt(np.bincount(document, weight**2)).clip(min=1e-9)
        bags = Bags(
            term=term,
            weight=(weight / length[document]).astype(np.float32),
            sizes=np.bincount(document, minlength=words.documents),
        )
        share = (words.weight[first] / count[entry]).astype(np.float32)
        return bags, Origins(entry, share, first, second)


def _neighbours(words: Words, known: Ints) -> tuple[Ints, Ints]:
    """Known words that follow each other in a passage, whatever unknown ones lie between."""
    together = words.passage[known[:-1]] == words.passage[known[1:]]
    return known[:-1][together], known[1:][together]
