"""Documents as rows of tokens, for the networks that read in order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.ragged import entries_of, places_within, rows_of
from patentstream_models.columns.types import Flags, Floats, Ints


class Sequences(NamedTuple):
    """The rows are laid end to end."""

    token: Ints
    word: Ints
    """Where the token came from. The tokens of one word have the same."""
    weight: Floats
    """How much of the text it stands for."""
    sizes: Ints

    def rows(self, chosen: Ints) -> "Sequences":
        at = entries_of(self.sizes, chosen)
        return Sequences(self.token[at], self.word[at], self.weight[at], self.sizes[chosen])

    def where(self, kept: Flags) -> "Sequences":
        sizes = np.bincount(rows_of(self.sizes)[kept], minlength=len(self.sizes))
        return Sequences(self.token[kept], self.word[kept], self.weight[kept], sizes)

    def cut_to(self, length: int) -> "Sequences":
        return self.where(places_within(self.sizes) < length)

    def thinned(self, share: float, random: np.random.Generator) -> "Sequences":
        """Drops whole words, evenly over the rows, so that these stay of about one length."""
        word = np.cumsum(np.diff(self.word, prepend=-1) != 0)
        steps = random.uniform(0, 2 * share, len(word) + 2)
        dropped = np.diff(np.cumsum(steps).astype(np.int64)) > 0
        return self.where(~dropped[word])

    def batches(self, tokens: int) -> Iterator[tuple[Ints, "Sequences"]]:
        return ((rows, self.rows(rows)) for rows in by_length(self.sizes, tokens))


def by_length(sizes: Ints, tokens: int) -> list[Ints]:
    """Batches of rows of about one length, so that little work goes to padding."""
    order = np.argsort(sizes, kind="stable")
    batch = np.cumsum(sizes[order] + 2) // tokens
    return np.split(order, np.flatnonzero(np.diff(batch)) + 1) if len(order) else []


def drawn_batches(
    sizes: Ints, draws: Floats, tokens: int, random: np.random.Generator
) -> list[Ints]:
    """Shuffled batches that hold each row as often as `draws` says, rounded by chance."""
    times = (draws + random.random(len(draws))).astype(np.int64)
    shown = random.permutation(np.repeat(np.arange(len(draws)), times))
    batches = by_length(sizes[shown], tokens)
    return [shown[batches[at]] for at in random.permutation(len(batches))]
