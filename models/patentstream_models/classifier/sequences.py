"""Documents as sequences of tokens, batched by length, for BERT and the paper's networks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.ragged import entries_of, places_within, rows_of
from patentstream_models.columns.types import Flags, Floats, Ints


class Sequences(NamedTuple):
    """The tokens of all documents, concatenated. `sizes` has each document's length."""

    token: Ints
    word: Ints
    """The index of the word that the token came from."""
    weight: Floats
    """That word's weighted count in the document."""
    sizes: Ints

    def rows(self, chosen: Ints) -> Sequences:
        at = entries_of(self.sizes, chosen)
        return Sequences(self.token[at], self.word[at], self.weight[at], self.sizes[chosen])

    def where(self, kept: Flags) -> Sequences:
        sizes = np.bincount(rows_of(self.sizes)[kept], minlength=len(self.sizes))
        return Sequences(self.token[kept], self.word[kept], self.weight[kept], sizes)

    def cut_to(self, length: int) -> Sequences:
        return self.where(places_within(self.sizes) < length)

    def word_dropout(self, share: float, random: np.random.Generator) -> Sequences:
        """Drops words at even intervals and not independently, so the rows keep similar lengths."""
        word = np.cumsum(np.diff(self.word, prepend=-1) != 0)
        steps = random.uniform(0, 2 * share, len(word) + 2)
        dropped = np.diff(np.cumsum(steps).astype(np.int64)) > 0
        return self.where(~dropped[word])

    def batches(self, tokens: int) -> Iterator[tuple[Ints, Sequences]]:
        return ((rows, self.rows(rows)) for rows in by_length(self.sizes, tokens))


def by_length(sizes: Ints, tokens: int) -> list[Ints]:
    """Batches of rows of about one length, so that little work goes to padding."""
    order = np.argsort(sizes, kind="stable")
    batch = np.cumsum(sizes[order] + 2) // tokens
    return np.split(order, np.flatnonzero(np.diff(batch)) + 1) if len(order) else []


def drawn_batches(
    sizes: Ints, draws: Floats, tokens: int, random: np.random.Generator
) -> list[Ints]:
    """Shuffled batches with each row `draws` times in expectation, by stochastic rounding."""
    times = (draws + random.random(len(draws))).astype(np.int64)
    shown = random.permutation(np.repeat(np.arange(len(draws)), times))
    batches = by_length(sizes[shown], tokens)
    return [shown[batches[at]] for at in random.permutation(len(batches))]
