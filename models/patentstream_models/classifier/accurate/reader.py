"""Turns words into the inputs of `accurate`: a bag of terms, and WordPiece tokens for BERT.

BERT reads each distinct word once, without stop words, in order of first occurrence and marked with
its count. Patents are repetitive, so this is more accurate than running text, at half the length.
"""

from collections.abc import Collection
from functools import lru_cache
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from patentstream_models.classifier.network import NetworkInput, Reader
from patentstream_models.classifier.sequences import Sequences
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import rows_of, sizes_of
from patentstream_models.columns.types import Floats
from patentstream_models.networks import Tensors
from patentstream_models.text.scanning import as_typed, keys_of
from patentstream_models.text.words import Words

_MAX_PIECES = 96


class WordPieceReader:
    def __init__(self, tokenizer: Tokenizer, ignored: Collection[str]) -> None:
        self._ignored = Lookup(keys_of(ignored))
        self._pieces_of = lru_cache(maxsize=100_000)(
            lambda word: tokenizer.encode(as_typed(word.decode()), add_special_tokens=False).ids
        )

    def __call__(self, words: Words) -> Sequences:
        """In the result, `word` is each token's index among `words.distinct`."""
        distinct = words.distinct
        kept = np.flatnonzero(self._ignored.places(distinct.key) < 0)
        spellings = words.spellings(distinct.first[kept]).padded().tolist()
        spelled = list(map(self._pieces_of, spellings))
        word = kept.repeat(sizes_of(spelled))
        piece = np.fromiter(chain.from_iterable(spelled), np.int64, len(word))
        count = distinct.totals(distinct.of_word, words.weights())[word]
        sizes = np.bincount(rows_of(distinct.sizes)[word], minlength=words.documents)
        return Sequences(piece, word, count, sizes).cut_to(_MAX_PIECES)


class AccurateReader:
    def __init__(self, terms: Reader, pieces: WordPieceReader) -> None:
        self._terms = terms
        self._pieces = pieces

    def __call__(self, words: Words) -> NetworkInput:
        terms, pieces = self._terms(words), self._pieces(words)

        def relevance(outputs: Tensors) -> Floats:
            of_pieces = words.distinct.totals(pieces.word, outputs["piece_relevance"])
            return of_pieces + terms.relevance(outputs)

        tensors: Tensors = {
            "piece": pieces.token,
            "piece_weight": pieces.weight,
            "piece_sizes": pieces.sizes,
        }
        return NetworkInput(terms.tensors | tensors, relevance)
