"""Turns claims into the word ids that the transformer reads, in training and in serving."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.claim_type.lexicon import TYPE_NAME_SET
from patentstream_models.claim_type.network import PADDING
from patentstream_models.claim_type.opening import Openings
from patentstream_models.claim_type.plain_text import plain_text
from patentstream_models.claim_type.types import TypeFlags, Variant
from patentstream_models.claim_type.word_lists import WordColumn, WordLists
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import places_within, rows_of
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import IntMatrix, Ints, Keys
from patentstream_models.text.scanning import keys_of, scan, stem

# The word limit of each field, in reading order. Each field has its own range of positions.
FIELD_WORDS: dict[Variant, int] = {"claim": 40, "title": 12, "abstract": 36}
POSITIONS = sum(FIELD_WORDS.values())
UNKNOWN = PADDING + 1

# Type names would leak the label, so they are dropped from every field: an abstract often repeats
# claim 1. Articles are dropped too, since "an" hints at "apparatus".
_NOT_READ = TYPE_NAME_SET | {"a", "an", "the", "said"}
_ASCII_ONLY = bytes(range(0x80)).ljust(0x100)  # a non-ASCII letter becomes a space
_CHARS_PER_WORD = 10
_TARGET_WORDS = 8
_MIN_CLAIMS = 3


class Questions(NamedTuple):
    """A batch of claims for the model to type, with the types that each may have."""

    openings: Openings
    titles: Sequence[str | None]
    abstracts: Sequence[str | None]
    possible: TypeFlags
    hidden: WordLists | None = None
    """In training, the words that a rule took the label from. The model must not see them."""


class FieldWords(NamedTuple):
    """The words of one field of every claim. `sizes` is by claim, and the rest are by word."""

    sizes: Ints
    claim: Ints
    position: Ints
    key: Keys
    """The hash of the word's stem."""
    spelling: Spans

    def shifted(self, places: int | Ints) -> FieldWords:
        """Moves the positions by `places`: one number for all claims, or one for each."""
        shift = places if isinstance(places, int) else places[self.claim]
        return self._replace(position=self.position + shift)


def read_words(questions: Questions, variant: Variant) -> list[FieldWords]:
    """The words of each field that the variant reads."""
    (target, rest), hidden = questions.openings, questions.hidden
    # In training the target is hidden, so the text starts at the end marker. For served claims to
    # start there too, their target is placed after the rest.
    named = _read(target.tail(_TARGET_WORDS), _TARGET_WORDS, hidden)
    body = _read(rest, FIELD_WORDS["claim"] - named.sizes, hidden)
    fields, position = [body, named.shifted(body.sizes)], FIELD_WORDS["claim"]
    context = zip((questions.titles, questions.abstracts), _limits(variant)[1:], strict=False)
    for texts, limit in context:
        text = plain_text(Spans.of((each or "")[: limit * _CHARS_PER_WORD] for each in texts))
        fields.append(_first_words(text, limit, hidden).shifted(position))
        position += limit
    return fields


def _limits(variant: Variant) -> list[int]:
    return list(FIELD_WORDS.values())[: list(FIELD_WORDS).index(variant) + 1]


def _read(text: Spans, limit: int | Ints, hidden: WordLists | None) -> FieldWords:
    return _first_words(text.head(limit * _CHARS_PER_WORD), limit, hidden)


def _first_words(text: Spans, limit: int | Ints, hidden: WordLists | None) -> FieldWords:
    packed = text.packed()
    data = np.frombuffer(packed.data.tobytes().translate(_ASCII_ONLY), np.uint8)
    key, start, end, found = scan(packed._replace(data=data))
    claim, spelling = rows_of(found), Spans(data, start, end)
    is_read = ~WordColumn.of(spelling).is_in(_NOT_READ)
    if hidden:
        is_read &= ~np.isin(_of_claim(spelling, claim), _of_claim(hidden.spellings, hidden.row))
    read = is_read.nonzero()[0]
    counts = np.bincount(claim[read], minlength=len(found))
    sizes, position = np.minimum(counts, limit), places_within(counts)
    is_kept = position < sizes.repeat(counts)
    kept = read[is_kept]
    return FieldWords(sizes, claim[kept], position[is_kept], key[kept], spelling.rows(kept))


def _of_claim(words: Spans, claim: Ints) -> Keys:
    """Hashes of (claim, word), so that one look-up finds each claim's own hidden words."""
    return words.keys() ^ claim.view(np.uint64) << np.uint64(32)


class WordIds:
    def __init__(self, words: list[str], variant: Variant) -> None:
        self.words = words
        self.variant = variant
        self._lookup = Lookup(keys_of(words))

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    @classmethod
    def fit(cls, questions: Questions, variant: Variant, most: int) -> Self:
        """Keeps the `most` commonest stems among those that occur in enough claims."""
        in_claims = {
            each
            for field in read_words(questions, variant)
            for each in zip(field.claim.tolist(), map(stem, field.spelling.strings()), strict=True)
        }
        frequency = Counter(word for _, word in in_claims)
        ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
        return cls([word for word in ranked[:most] if frequency[word] >= _MIN_CLAIMS], variant)

    def encode(self, questions: Questions) -> IntMatrix:
        """A padded row of word ids for each claim. The width is fixed, whatever the batch."""
        rows = np.full((len(questions.possible), sum(_limits(self.variant))), PADDING, np.int64)
        rows[:, 0] = UNKNOWN  # so that a claim without a word has something to attend to
        for field in read_words(questions, self.variant):
            rows[field.claim, field.position] = self._lookup.places(field.key) + UNKNOWN + 1
        return rows
