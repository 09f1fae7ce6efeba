"""What the transformer reads. Training and serving both go through `words_of`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.claim_type.lexicon import MEDIUM_WORDS, TYPE_NAMES
from patentstream_models.claim_type.opening import Opening, plain_text
from patentstream_models.claim_type.variants import Variant
from patentstream_models.enrichment.claims import ClaimType
from patentstream_models.text.scanning import stem

# The most words of each field, in reading order. Each field has its own range of positions.
FIELD_WORDS: dict[Variant, int] = {"claim": 40, "title": 12, "abstract": 36}
POSITIONS = sum(FIELD_WORDS.values())
PADDING, UNKNOWN = 0, 1

# The names of the types are never read, in any field: an abstract often repeats claim 1, type word
# and all. "An" would give "apparatus" away too.
_NOT_READ = frozenset(TYPE_NAMES) | {"a", "an", "the", "said"}
_WORD = re.compile(r"[a-z]{2,40}")
_CHARS_PER_WORD = 10
_TARGET_WORDS = 8


class Question(NamedTuple):
    """A claim for the model to type."""

    opening: Opening
    title: str | None
    abstract: str | None
    possible: Sequence[ClaimType]
    hidden: frozenset[str] = frozenset()
    """Words that a rule took its label from."""


def without_type_word(question: Question, label: ClaimType) -> Question:
    """A claim that a rule settles, made to look like one that none does."""
    target, rest = question.opening
    hidden = frozenset(word for word in target if label == "medium" and word in MEDIUM_WORDS)
    hidden |= frozenset(target[-1:])
    opening = Opening([word for word in target if word not in hidden], rest)
    return question._replace(opening=opening, hidden=hidden)


def words_of(question: Question, variant: Variant) -> list[list[str]]:
    """The words of each field that the variant reads."""
    target, rest = question.opening
    skipped = _NOT_READ | question.hidden if question.hidden else _NOT_READ

    def read(text: str | None, limit: int) -> list[str]:
        words = _WORD.findall(plain_text((text or "")[: limit * _CHARS_PER_WORD]))
        return [stem(word) for word in words if word not in skipped][:limit]

    # The claims that the model learns from have no target left, so they start at the end marker.
    # The target goes last, for all claims to start there.
    named = read(" ".join(target[-_TARGET_WORDS:]), _TARGET_WORDS)
    fields = [read(rest, FIELD_WORDS["claim"] - len(named)) + named]
    if variant != "claim":
        fields.append(read(question.title, FIELD_WORDS["title"]))
    if variant == "abstract":
        fields.append(read(question.abstract, FIELD_WORDS["abstract"]))
    return fields


class WordNumbers:
    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._numbers = {word: number for number, word in enumerate(words, UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    @classmethod
    def fit(cls, read: Sequence[list[list[str]]], most: int) -> Self:
        """Keeps the commonest words among those in three claims or more."""
        frequency = Counter(word for fields in read for word in set(chain.from_iterable(fields)))
        ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
        return cls([word for word in ranked[:most] if frequency[word] >= 3])

    def encode(self, read: Sequence[list[list[str]]]) -> np.ndarray:
        """One row a claim. Its width does not depend on the other claims."""
        limits = list(FIELD_WORDS.values())[: len(read[0])]
        rows = np.full((len(read), sum(limits)), PADDING, np.int64)
        rows[:, 0] = UNKNOWN  # so that a claim without a word has something to attend to
        number = self._numbers.get
        for row, fields in zip(rows, read, strict=True):
            start = 0
            for words, limit in zip(fields, limits, strict=True):
                row[start : start + len(words)] = [number(word, UNKNOWN) for word in words]
                start += limit
        return rows
