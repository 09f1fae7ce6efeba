"""From the relevance of each occurrence to the strongest words, with their place in the text."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from torch import Tensor

from patentstream_models.enrichment.classification import Word
from patentstream_models.text.words import WORD, Document, Floats, Ints, Words

MAX_WORDS_FOR = 12
MAX_WORDS_AGAINST = 5
_MIN_RELEVANCE = 0.001
_RIVAL_TEMPERATURE = 2.0


def best_against_rest(logits: Tensor) -> Tensor:
    """The best class against its rivals, which count by how close they come.

    Softened, since against the runner-up alone the words that both share would vanish.
    """
    best = logits.argmax(1, keepdim=True)
    rivals = (logits.scatter(1, best, -1e9) / _RIVAL_TEMPERATURE).softmax(1)
    return (-rivals).scatter(1, best, 1.0)


def per_distinct_word(words: Words, relevance: Floats) -> Floats:
    first, of_word = words.distinct
    return np.bincount(of_word, relevance, len(first)).astype(np.float32)


def ranks(words: Words, scores: Floats) -> Ints:
    """For each distinct word, how many of its document's score higher."""
    document = words.document[words.distinct.first]
    rank = np.empty(len(scores), np.int64)
    rank[np.lexsort((-scores, document))] = np.arange(len(rank)) - np.searchsorted(
        document, document
    )
    return rank


def strongest_words(
    documents: Sequence[Document], words: Words, relevance: Floats
) -> list[tuple[list[Word], list[Word]]]:
    """Each document's words for and against. All uses of a word count towards its first."""
    exact = per_distinct_word(words, relevance)
    totals, rank = exact.astype(np.float64).round(4), ranks(words, exact)
    document = words.document[words.distinct.first]
    from_last = np.bincount(document)[document] - 1 - rank
    chosen = np.flatnonzero(
        ((rank < MAX_WORDS_FOR) & (totals >= _MIN_RELEVANCE))
        | ((from_last < MAX_WORDS_AGAINST) & (totals <= -_MIN_RELEVANCE))
    )
    chosen = chosen[np.argsort(-np.abs(exact[chosen]), kind="stable")]
    first = words.distinct.first[chosen]

    passages = list(chain.from_iterable(documents))
    pieces = {at: WORD.split(passages[at].text) for at in set(words.passage[first].tolist())}
    found: list[tuple[list[Word], list[Word]]] = [([], []) for _ in documents]
    for row, at, place, total in zip(
        document[chosen].tolist(),
        words.passage[first].tolist(),
        words.place[first].tolist(),
        totals[chosen].tolist(),
        strict=True,
    ):
        text, field = pieces[at][2 * place + 1], passages[at].field
        start = sum(map(len, pieces[at][: 2 * place + 1]))
        word = Word(text=text, field=field, start=start, end=start + len(text), relevance=total)
        found[row][total < 0].append(word)
    return found
