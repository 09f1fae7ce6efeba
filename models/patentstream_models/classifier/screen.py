"""Detects out-of-distribution text: another language, or English that is not a patent's.

Each word has a log-likelihood ratio of its frequency in the training patents to that in everyday
English. The latter is estimated from rank by Zipf's law, so no examples of other text are needed.
"""

from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple, Self

import numpy as np

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.types import DoubleMatrix, Doubles, Flags, Ints
from patentstream_models.text.scanning import is_word, keys_of, stem
from patentstream_models.text.words import Words

SHORT_WORDS = 25
"""Below this, a text is about a title's length."""

_MIN_SUBJECT_WORDS = 3
_MIN_PATENTS_FOR_A_WORD = 8
_RATIO_LIMIT = 3.0
# French and Spanish share many long words with English, so their function words must decide.
_FOREIGN_GRAMMAR = (
    "de la le les des du un une pour et dans sur avec qui est los las una para que por del se en "
    "di il della che sono und der das ein eine einer mit zum zur von für ist het een voor em uma"
)
_FOREIGN_STEMS = frozenset(map(stem, _FOREIGN_GRAMMAR.split()))


class Verdict(Enum):
    """A text gets the first verdict that applies. The value is the event's warning."""

    EMPTY = "there is no title, abstract or claim to read"
    FOREIGN = "too few of the words are known; the model reads English"
    NOT_A_PATENT = "the text does not read like a patent, so it gets no class"
    DOUBTFUL = "the text hardly reads like a patent, so the probabilities are halved"
    TOO_SHORT = "the text is too short for a confident class, so the probabilities are halved"
    SHORT = "the text is short; an abstract or claims would make the class surer"
    SOUND = ""


VERDICTS = list(Verdict)


class Judgement(NamedTuple):
    verdict: Ints
    """For each document, an index into `VERDICTS`."""
    unknown_word_share: Doubles

    def is_any(self, *verdicts: Verdict) -> Flags:
        return np.array([each in verdicts for each in VERDICTS])[self.verdict]


class Screen:
    def __init__(self, ratios: dict[str, float], ignored: Iterable[str]) -> None:
        self._ratios = ratios
        self._ignored = frozenset(ignored)
        stems = [*ratios, *(self._ignored | _FOREIGN_STEMS).difference(ratios)]
        self._stems = Lookup(keys_of(stems))
        # A row for each stem, and a last for all others. Columns: known, stop word, foreign, ratio.
        self._traits = np.zeros((len(stems) + 1, 4))
        self._traits[: len(ratios), 0] = 1
        self._traits[self._stems.places(keys_of(self._ignored)), 1] = 1
        self._traits[self._stems.places(keys_of(_FOREIGN_STEMS)), 2] = 1
        self._traits[: len(ratios), 3] = list(ratios.values())

    @classmethod
    def fit(cls, patents: Words, english: Iterable[str], ignored: Iterable[str]) -> Self:
        """`english` lists everyday words, the commonest first."""
        ranked = dict.fromkeys(stem(word) for word in english if is_word(word))
        rank = {word: at for at, word in enumerate(ranked, 1)}
        in_patents = patents.document_frequency()
        words = {word for word, count in in_patents.items() if count >= _MIN_PATENTS_FOR_A_WORD}
        # Short words that patents lack are mostly names, or other languages'.
        known = sorted((words | {word for word in rank if len(word) > 3}) - _FOREIGN_STEMS)

        patent_share = np.array([in_patents.get(word, 0) + 0.5 for word in known])
        # The offset flattens the commonest words, since a word counts once in a text.
        english_share = 1 / (np.array([rank.get(word, 3 * len(rank)) for word in known]) + 30)
        ratio = np.log(patent_share / patent_share.sum() * english_share.sum() / english_share)
        ratios = ratio.clip(-_RATIO_LIMIT, _RATIO_LIMIT).round(1).tolist()
        return cls(dict(zip(known, ratios, strict=True)), ignored)

    def judge(self, words: Words) -> Judgement:
        distinct, size = words.distinct, words.sizes
        row = self._stems.places(distinct.key)
        known_stems, stop_words, foreign, evidence = _totals(self._traits, row, distinct.sizes).T
        known = _known_occurrences((row >= 0) & (row < len(self._ratios)), distinct.of_word, size)
        # Unknown words among English stop words are not foreign, but a list of genes or compounds.
        is_unknown = (known < np.maximum(1, size // 2)) & (stop_words < 4)
        is_foreign = (foreign >= 3) & (known < 0.7 * size)
        # A patent's words have a mean ratio near 1.4, and everyday prose near -1. The constants
        # ask more of a short text, where a name or two could tip the mean.
        tests = {
            Verdict.EMPTY: size == 0,
            Verdict.FOREIGN: is_unknown | is_foreign,
            Verdict.NOT_A_PATENT: evidence < -0.5 * known_stems - 12,
            Verdict.DOUBTFUL: evidence < 0.15 * known_stems - 6,
            Verdict.TOO_SHORT: distinct.sizes - stop_words < _MIN_SUBJECT_WORDS,
            Verdict.SHORT: size < SHORT_WORDS,
            Verdict.SOUND: np.ones(words.documents, np.bool_),
        }
        first_met = np.array([tests[each] for each in VERDICTS]).argmax(0)
        return Judgement(first_met, (1 - known / np.maximum(1, size)).round(4))

    def to_config(self) -> dict[str, Any]:
        return {"ratios": self._ratios, "ignored": sorted(self._ignored)}


@kernel
def _totals(traits: DoubleMatrix, row: Ints, sizes: Ints) -> DoubleMatrix:
    """For each document, the sum of its distinct words' rows of traits."""
    totals, begin = np.zeros((len(sizes), traits.shape[1]), np.float64), 0
    for document in range(len(sizes)):
        for word in range(begin, begin + sizes[document]):
            for trait in range(traits.shape[1]):
                totals[document, trait] += traits[row[word], trait]
        begin += sizes[document]
    return totals


@kernel
def _known_occurrences(is_known: Flags, of_word: Ints, sizes: Ints) -> Ints:
    counts, begin = np.zeros(len(sizes), np.int64), 0
    for document in range(len(sizes)):
        count = 0
        for occurrence in range(begin, begin + sizes[document]):
            count += is_known[of_word[occurrence]]
        counts[document], begin = count, begin + sizes[document]
    return counts
