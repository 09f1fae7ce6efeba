"""From the relevance of terms to words with their place in the text."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from patentstream_models.enrichment.classification import Word
from patentstream_models.text.vocabulary import WORD, Bags, Document, Floats, Tokens, Vocabulary

MAX_WORDS = 12
_MIN_RELEVANCE = 0.001


def strongest_words(
    documents: Sequence[Document],
    vocabulary: Vocabulary,
    tokens: Tokens,
    bags: Bags,
    relevance: Floats,
) -> list[list[Word]]:
    """A word gets its own relevance and half of each of its pairs', at its first occurrence."""
    size = len(vocabulary.words)
    cells, first_token = np.unique(tokens.document * size + tokens.word, return_index=True)
    totals = np.zeros(len(cells))
    for word in vocabulary.words_of(bags.term):
        cell = np.searchsorted(cells, bags.document * size + word)
        totals += np.bincount(cell, relevance / 2, minlength=len(cells))

    document = cells // size
    order = np.lexsort((-totals, document))
    rank = np.arange(len(order)) - np.searchsorted(document, document)
    chosen = order[(rank < MAX_WORDS) & (totals[order] >= _MIN_RELEVANCE)]
    token = first_token[chosen]

    passages = list(chain.from_iterable(documents))
    pieces = {at: WORD.split(passages[at].text) for at in set(tokens.passage[token].tolist())}
    words: list[list[Word]] = [[] for _ in documents]
    for row, at, place, total in zip(
        document[chosen].tolist(),
        tokens.passage[token].tolist(),
        tokens.place[token].tolist(),
        totals[chosen].round(4).tolist(),
        strict=True,
    ):
        text = pieces[at][2 * place + 1]
        start = sum(map(len, pieces[at][: 2 * place + 1]))
        words[row].append(
            Word(
                text=text,
                field=passages[at].field,
                start=start,
                end=start + len(text),
                relevance=total,
            )
        )
    return words
