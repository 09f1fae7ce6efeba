"""Turns words into the inputs of the paper's networks: the first words, and their n-grams."""

import zlib
from collections.abc import Collection
from functools import lru_cache
from itertools import chain

import numpy as np

from patentstream_models.classifier.network import NetworkInput
from patentstream_models.classifier.sequences import Sequences
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import entries_of, sizes_of
from patentstream_models.columns.types import Floats
from patentstream_models.networks import Tensors
from patentstream_models.text.scanning import keys_of, stem
from patentstream_models.text.words import Words

BUCKETS = 2**16
"""The embedding's first rows are for hashed n-grams. Those of whole words follow."""
_NGRAM_LENGTHS = (3, 4, 5)
_MAX_WORDS = 100


class SubwordReader:
    def __init__(self, known: list[str], ignored: Collection[str]) -> None:
        self._known = Lookup(keys_of(known))
        self._ignored = Lookup(keys_of(ignored))

    def __call__(self, words: Words) -> NetworkInput:
        sequences = self.sequences(words)

        def relevance(outputs: Tensors) -> Floats:
            return words.distinct.totals(
                words.distinct.of_word[sequences.word], outputs["relevance"]
            )

        return NetworkInput(self.tensors(words, sequences), relevance)

    def sequences(self, words: Words) -> Sequences:
        """A token is the word's own row of the embedding, or 0 if it has none."""
        place = self._known.places(words.key)
        row = np.where(place >= 0, BUCKETS + place, 0)
        every = Sequences(row, np.arange(len(words)), words.weights(), words.sizes)
        return every.where(self._ignored.places(words.key) < 0).cut_to(_MAX_WORDS)

    def tensors(self, words: Words, sequences: Sequences) -> Tensors:
        keys = words.key[sequences.word]
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        buckets = list(map(_buckets_of, words.spellings(sequences.word[first]).strings()))
        sizes = sizes_of(buckets)
        ngrams = np.fromiter(chain.from_iterable(buckets), np.int64)
        return {
            "term": sequences.token,
            "sizes": sequences.sizes,
            "ngram": ngrams[entries_of(sizes, which)],
            "ngram_sizes": sizes[which],
        }


@lru_cache(maxsize=200_000)
def _buckets_of(spelling: str) -> tuple[int, ...]:
    marked = f"<{stem(spelling)}>"
    ngrams = (marked[at : at + n] for n in _NGRAM_LENGTHS for at in range(len(marked) - n + 1))
    return tuple(zlib.crc32(ngram.encode()) % BUCKETS for ngram in ngrams)
