"""Picks the most relevant words for and against a class, and locates them in the text."""

from functools import cache

import numpy as np

from patentstream_models.columns.nested import Choices, Lists, Objects
from patentstream_models.columns.ragged import largest, offsets_of, rows_of
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Floats, Ints
from patentstream_models.features.table import Table
from patentstream_models.text.passages import FIRST_CLAIM

MAX_WORDS_FOR = 12
MAX_WORDS_AGAINST = 5
_MIN_RELEVANCE = 0.00095  # which is written as 0.001


def strongest_words(table: Table, relevance: Floats) -> dict[str, Lists]:
    """A word's relevance is the sum over its occurrences, and is shown at the first of them."""
    field, sizes = _field_of_passage(table), table.words.distinct.sizes

    def side(strength: Floats, most: int) -> Lists:
        chosen, counts = largest(strength, sizes, np.full(len(sizes), most), _MIN_RELEVANCE)
        return Lists(counts, _located(table, field, chosen, relevance))

    return {"words": side(relevance, MAX_WORDS_FOR), "against": side(-relevance, MAX_WORDS_AGAINST)}


def _located(table: Table, field: Ints, chosen: Ints, relevance: Floats) -> Objects:
    texts, found = table.words.texts, table.words.spellings(table.words.distinct.first[chosen])
    passage = texts.start.searchsorted(found.start, "right") - 1
    before = Spans(texts.data, texts.start[passage], found.start).characters()
    return {
        "text": found.padded(),
        "field": _field_names(int(field.max()).bit_length())[field[passage]],
        "start": before,
        "end": before + found.characters(),
        "relevance": relevance[chosen].astype(np.float64).round(4),
    }


def _field_of_passage(table: Table) -> Ints:
    """Each passage's index in `_field_names`. Claim indices count cancelled claims too."""
    field = table.words.parts.copy()
    is_claim = field >= FIRST_CLAIM
    filing = rows_of(table.words.passages)[is_claim]
    live = offsets_of(table.claims.sizes)[filing] + field[is_claim] - FIRST_CLAIM
    field[is_claim] = table.claims.index[live] + FIRST_CLAIM
    return field


@cache
def _field_names(bits: int) -> Choices:
    """The names of at least `2**bits` fields. Few batches need those of all 20,000 claims."""
    return Choices(["title", "abstract", *(f"claims.{index}" for index in range(2**bits))])
