"""Turns words into the inputs of `fast`: a TF-IDF bag of words and word pairs for each filing."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from patentstream_models.classifier.network import NetworkInput
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.types import FloatMatrix, Floats, Ints
from patentstream_models.repository.store import Weights
from patentstream_models.text.vocabulary import Vocabulary
from patentstream_models.text.words import Words

# The bonus decays as exp(-position / start_words). After so many times that, float32 loses it.
_REACH = 25


class Emphasis(BaseModel):
    """A word's weight by its position, since a patent names its subject before its details.

    Each list has an entry for the title, the abstract, the first claim and the other claims.
    """

    anywhere: list[float]
    at_the_start: list[float]
    start_words: float

    def __call__(self, words: Words) -> Floats:
        return _look_up(self._by_part_and_place, words.parts, words.passage_sizes, words.place)

    @cached_property
    def _by_part_and_place(self) -> FloatMatrix:
        anywhere, at_the_start = np.array([self.anywhere, self.at_the_start], np.float32)[..., None]
        place = np.arange(_REACH * self.start_words, dtype=np.float32)
        table: FloatMatrix = anywhere + at_the_start * np.exp(place / -self.start_words)
        return table


class BagReader:
    def __init__(self, weights: Weights) -> None:
        tensors, config = weights.tensors, weights.config
        self._vocabulary = Vocabulary(config["words"], tensors["pairs"], tensors["idf"])
        self._emphasis = Emphasis(**config["emphasis"])

    def __call__(self, words: Words) -> NetworkInput:
        bags, origins = self._vocabulary.bag(words, self._emphasis(words))
        return NetworkInput(bags._asdict(), lambda outputs: origins.spread(outputs["relevance"]))


@kernel
def _look_up(table: FloatMatrix, parts: Ints, passage_sizes: Ints, place: Ints) -> Floats:
    """The table's cell for each occurrence. Its last row and column stand for all later ones."""
    found, begin = np.empty(len(place), np.float32), 0
    for passage in range(len(parts)):
        row = table[min(parts[passage], len(table) - 1)]
        for word in range(begin, begin + passage_sizes[passage]):
            found[word] = row[min(place[word], len(row) - 1)]
        begin += passage_sizes[passage]
    return found
