"""What the transformer reads. Training and serving both go through `read_words`."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.claim_type.lexicon import TYPE_NAME_SET
from patentstream_models.claim_type.network import PADDING
from patentstream_models.claim_type.opening import Openings
from patentstream_models.claim_type.plain_text import plain_text
from patentstream_models.claim_type.types import TypeFlags
from patentstream_models.claim_type.variants import Variant
from patentstream_models.claim_type.word_lists import WordColumn, WordLists
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import edges_of, places_within, rows_of
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.texts import Texts
from patentstream_models.columns.types import IntMatrix, Ints, Keys
from patentstream_models.text.scanning import keys_of, scan, stem

# The most words of each field, in reading order. Each field has its own range of positions.
FIELD_WORDS: dict[Variant, int] = {"claim": 40, "title": 12, "abstract": 36}
POSITIONS = sum(FIELD_WORDS.values())
UNKNOWN = PADDING + 1

# The names of the types are never read, in any field: an abstract often repeats claim 1, type word
# and all. "An" would give "apparatus" away too.
_NOT_READ = TYPE_NAME_SET | {"a", "an", "the", "said"}
_ASCII_ONLY = bytes(range(0x80)).ljust(0x100)  # any other letter parts words
_CHARS_PER_WORD = 10
_TARGET_WORDS = 8
_MIN_CLAIMS = 3


class Questions(NamedTuple):
    """Claims for the model to type."""

    openings: Openings
    titles: Sequence[str | None]
    abstracts: Sequence[str | None]
    possible: TypeFlags
    hidden: WordLists | None = None
    """The words that a rule took its label from."""


class Run(NamedTuple):
    """Words that are read one after another. Each column but `sizes` has an entry for each word."""

    sizes: Ints
    claim: Ints
    position: Ints
    key: Keys
    """That of its stem."""
    spelling: Spans

    def shifted(self, places: int | Ints) -> "Run":
        """`places` is one number, or one for each claim."""
        shift = places if isinstance(places, int) else places[self.claim]
        return self._replace(position=self.position + shift)


def read_words(questions: Questions, variant: Variant) -> list[Run]:
    """The words of each field that the variant reads."""
    (target, rest), hidden = questions.openings, questions.hidden
    # The claims that the model learns from have no target left, so they start at the end marker.
    # The target goes last, for all claims to start there.
    named = _read(target.tail(_TARGET_WORDS), _TARGET_WORDS, hidden)
    body = _read(rest, FIELD_WORDS["claim"] - named.sizes, hidden)
    runs, position = [body, named.shifted(body.sizes)], FIELD_WORDS["claim"]
    context = zip((questions.titles, questions.abstracts), _limits(variant)[1:], strict=False)
    for texts, limit in context:
        text = plain_text(Spans.of((each or "")[: limit * _CHARS_PER_WORD] for each in texts))
        runs.append(_first_words(text, limit, hidden).shifted(position))
        position += limit
    return runs


def _limits(variant: Variant) -> list[int]:
    return list(FIELD_WORDS.values())[: list(FIELD_WORDS).index(variant) + 1]


def _read(text: Spans, limit: int | Ints, hidden: WordLists | None) -> Run:
    return _first_words(text.head(limit * _CHARS_PER_WORD), limit, hidden)


def _first_words(text: Spans, limit: int | Ints, hidden: WordLists | None) -> Run:
    texts = Texts(
        text.packed().data.tobytes().translate(_ASCII_ONLY), edges_of(text.end - text.start)
    )
    key, start, end, found = scan(texts)
    claim, spelling = rows_of(found), Spans(texts.data, start, end)
    is_read = ~WordColumn.of(spelling).is_in(_NOT_READ)
    if hidden:
        is_read &= ~np.isin(_of_claim(spelling, claim), _of_claim(hidden.spellings, hidden.row))
    read = is_read.nonzero()[0]
    counts = np.bincount(claim[read], minlength=len(found))
    sizes, position = np.minimum(counts, limit), places_within(counts)
    is_kept = position < sizes.repeat(counts)
    kept = read[is_kept]
    return Run(sizes, claim[kept], position[is_kept], key[kept], spelling.rows(kept))


def _of_claim(words: Spans, claim: Ints) -> Keys:
    """Keys that tell a word in one claim from the same word in another."""
    return words.keys() ^ claim.view(np.uint64) << np.uint64(32)


class WordNumbers:
    def __init__(self, words: list[str], variant: Variant) -> None:
        self.words = words
        self.variant = variant
        self._lookup = Lookup(keys_of(words))

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    @classmethod
    def fit(cls, questions: Questions, variant: Variant, most: int) -> Self:
        """Keeps the commonest words among those in three claims or more."""
        in_claims = {
            each
            for run in read_words(questions, variant)
            for each in zip(run.claim.tolist(), map(stem, run.spelling.strings()), strict=True)
        }
        frequency = Counter(word for _, word in in_claims)
        ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
        return cls([word for word in ranked[:most] if frequency[word] >= _MIN_CLAIMS], variant)

    def encode(self, questions: Questions) -> IntMatrix:
        """One row a claim. Its width does not depend on the other claims."""
        rows = np.full((len(questions.possible), sum(_limits(self.variant))), PADDING, np.int64)
        rows[:, 0] = UNKNOWN  # so that a claim without a word has something to attend to
        for run in read_words(questions, self.variant):
            rows[run.claim, run.position] = self._lookup.places(run.key) + UNKNOWN + 1
        return rows
