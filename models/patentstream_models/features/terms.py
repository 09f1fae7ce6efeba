"""The sparse inputs of the value and grant-time models: words, classes and other names.

No feature says whether a field is present. That would be leakage: it would only tell a model
which file a training row came from.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count, repeat
from typing import Any, NamedTuple, Self

import numpy as np

from patentstream_models.columns.arrays import Array, bag_sums
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.ragged import entries_of, sizes_of
from patentstream_models.columns.types import FloatMatrix, Floats, Ints
from patentstream_models.networks import Input
from patentstream_models.text.passages import PASSAGE_WEIGHTS
from patentstream_models.text.vocabulary import Bags, Vocabulary
from patentstream_models.text.words import Words

TEXT = "text"
ENTRY_INPUTS = {"term": Input("int64"), "weight": Input("float32"), "sizes": Input("int64", 2)}
"""`Entries` in a network's signature."""

_FIELDS = ("title", "abstract")
_MAX_WORDS = 12_000
_MAX_PAIRS = 4_000
_MIN_ROWS_WITH_FIELD = 20
_MIN_ROWS_WITH_NAME = 2


class Terms(NamedTuple):
    """For each filing, a bag of names with weights."""

    names: list[str]
    bags: Bags
    """Its terms are indices in `names`."""

    @classmethod
    def of(cls, rows: Sequence[Collection[str]], weight: Floats) -> Terms:
        """`weight` has an entry for each name of each row."""
        names, places = numbered(chain.from_iterable(rows))
        return cls(names, Bags(places, weight, sizes_of(rows)))

    @classmethod
    def one_each(cls, names: list[str], places: Ints) -> Terms:
        """-1 stands for a filing without a name."""
        term = places[places >= 0]
        return cls(names, Bags(term, np.ones(len(term), np.float32), (places >= 0).astype(int)))


def numbered(names: Iterable[str]) -> tuple[list[str], Ints]:
    """Dictionary encoding: the distinct names, and the index among them of each given one."""
    given = list(names)
    places = dict(zip(dict.fromkeys(given), count()))
    return list(places), np.fromiter(map(places.__getitem__, given), np.int64, len(given))


def places_in(numbers: Mapping[str, int], names: Iterable[str]) -> Ints:
    """-1 for a name that has no number."""
    return np.fromiter(map(numbers.get, names, repeat(-1)), np.int64)


def merged(bags: Bags) -> Bags:
    """Adds up the weights of each term that a row repeats, and drops the terms that are -1."""
    return Bags(*_merged(*bags))


class Description(NamedTuple):
    """What each filing of a batch is about."""

    filings: int
    words: Words | None
    """Of the title and the abstract. None hides the text."""
    named: Mapping[str, Terms]
    """By factor. The squares of a filing's weights add up to at most 1."""


class Entries(NamedTuple):
    """A sparse table of filings by terms, in which each term belongs to a factor."""

    term: Array
    """Sorted by filing, and within a filing by factor."""
    weight: Array
    sizes: Array
    """Filings by factors."""

    @classmethod
    def among(cls, inputs: Mapping[str, Array]) -> Entries:
        return cls(*(inputs[name] for name in cls._fields))

    @property
    def present(self) -> Array:
        """For each filing and factor, whether any term is known."""
        return self.sizes > 0

    def sums(self, by_term: Array, squared: bool = False) -> Array:
        """For each filing and factor, the weighted sum of its terms' rows of values."""
        weight = self.weight * self.weight if squared else self.weight
        flat = bag_sums(by_term, self.term, weight, self.sizes.reshape(-1))
        return flat.reshape(*self.sizes.shape, by_term.shape[1])

    def rows(self, chosen: Ints) -> Entries:
        """The entries of the chosen filings. This works on numpy only."""
        entries = entries_of(self.sizes.sum(1), chosen)
        return Entries(self.term[entries], self.weight[entries], self.sizes[chosen])


class TermIndex:
    """Numbers the terms that training met: those of the text, then each factor's names."""

    def __init__(
        self, fields: list[str], vocabulary: Vocabulary, names: dict[str, list[str]]
    ) -> None:
        self._fields = fields
        self._passage_weights = _passage_weights(fields)
        self._vocabulary = vocabulary
        numbers = count(len(vocabulary.idf))
        self._numbers = {
            factor: {name: next(numbers) for name in listed} for factor, listed in names.items()
        }
        self.factors = (TEXT, *names)
        self.sizes = np.array([len(vocabulary.idf), *map(len, names.values())])

    def __len__(self) -> int:
        return int(self.sizes.sum())

    @classmethod
    def fit(cls, description: Description, named_factors: Sequence[str]) -> Self:
        _, words, named = description
        names = {each: _frequent(named[each]) if each in named else [] for each in named_factors}
        if words is None:
            return cls([], Vocabulary([], np.zeros(0, np.int64), np.zeros(0, np.float32)), names)
        # A model that learned from titles alone must not be handed abstracts later.
        rows_with = (words.passage_sizes.reshape(-1, len(_FIELDS)) > 0).sum(0)
        fields = sorted(
            field
            for field, rows in zip(_FIELDS, rows_with, strict=True)
            if rows >= _MIN_ROWS_WITH_FIELD
        )
        read = words.where(words.weights(_passage_weights(fields)) > 0)
        return cls(fields, Vocabulary.fit(read, (), _MAX_WORDS, _MAX_PAIRS), names)

    def encode(self, description: Description) -> Entries:
        filings, words, named = description
        nothing = Bags(np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(filings, np.int64))
        by_factor = [nothing if words is None else self._bags_of(words)]
        for factor, numbers in self._numbers.items():
            by_factor.append(_renumbered(named[factor], numbers) if factor in named else nothing)
        joined = Bags(*map(np.concatenate, zip(*by_factor, strict=True)))
        by_filing = np.arange(len(joined.sizes)).reshape(len(by_factor), filings).T
        term, weight, sizes = joined.rows(by_filing.ravel())
        return Entries(term, weight, sizes.reshape(by_filing.shape))

    def _bags_of(self, words: Words) -> Bags:
        return self._vocabulary.bag(words, words.weights(self._passage_weights))[0]

    def membership(self) -> FloatMatrix:
        """Terms by factors: 1 where the term belongs to the factor, and otherwise 0."""
        return np.eye(len(self.factors), dtype=np.float32).repeat(self.sizes, axis=0)

    def to_config(self) -> dict[str, Any]:
        return {
            "fields": self._fields,
            "words": self._vocabulary.words,
            "pairs": self._vocabulary.pairs.tolist(),
            "idf": [round(each, 3) for each in self._vocabulary.idf.tolist()],
            "names": {factor: list(numbers) for factor, numbers in self._numbers.items()},
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        pairs, idf = np.array(config["pairs"], np.int64), np.array(config["idf"], np.float32)
        return cls(config["fields"], Vocabulary(config["words"], pairs, idf), config["names"])


def _passage_weights(fields: list[str]) -> Floats:
    """A weight of 0 leaves a passage unread."""
    return PASSAGE_WEIGHTS[: len(_FIELDS)] * [field in fields for field in _FIELDS]


def _frequent(terms: Terms) -> list[str]:
    rows_with = np.bincount(terms.bags.term, minlength=len(terms.names))
    return sorted(terms.names[at] for at in np.flatnonzero(rows_with >= _MIN_ROWS_WITH_NAME))


def _renumbered(terms: Terms, numbers: Mapping[str, int]) -> Bags:
    """Without the names that have no number."""
    names, (place, weight, sizes) = terms
    return merged(Bags(places_in(numbers, names)[place], weight, sizes))


@kernel
def _merged(term: Ints, weight: Floats, sizes: Ints) -> tuple[Ints, Floats, Ints]:
    kept_term, kept_weight = np.empty(len(term), np.int64), np.zeros(len(term), np.float32)
    kept_sizes = np.empty(len(sizes), np.int64)
    # The latest entry of each term. One from before `row_start` belongs to an earlier row.
    entry_of = np.full(term.max() + 1 if len(term) else 0, -1, np.int32)
    begin = kept = 0
    for row in range(len(sizes)):
        row_start = kept
        for entry in range(begin, begin + sizes[row]):
            if term[entry] < 0:
                continue
            if entry_of[term[entry]] < row_start:
                entry_of[term[entry]], kept_term[kept] = kept, term[entry]
                kept += 1
            kept_weight[entry_of[term[entry]]] += weight[entry]
        kept_sizes[row], begin = kept - row_start, begin + sizes[row]
    return kept_term[:kept], kept_weight[:kept], kept_sizes
