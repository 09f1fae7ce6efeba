"""A filing's text, cut at the words that speak for and against its class."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from patentstream_models.events.classification import Word
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.text.scanning import LETTER, stem

SHADES = 5
_LETTERS = re.compile(f"(?:{LETTER.pattern})+")


class Piece(NamedTuple):
    text: str
    word: Word | None


class HeatMap:
    """An event places a word's first use and sums its relevance over all, so all are marked."""

    def __init__(self, event: EnrichedFiling) -> None:
        found = event.classification.explanation if event.classification else None
        self._words = [*found.words, *found.against] if found else []
        self._by_stem = {stem(word.text): word for word in self._words}
        self._strongest = max((abs(word.relevance) for word in self._words), default=0) or 1

    def shade(self, word: Word) -> str:
        """One scale for both directions. The root keeps a strong word from bleaching the rest."""
        step = math.ceil(SHADES * math.sqrt(abs(word.relevance) / self._strongest))
        return f"{'against' if word.relevance < 0 else 'for'} shade-{max(1, step)}"

    def pieces(self, field: str, text: str) -> Iterator[Piece]:
        """Together they are the text. Python counts in code points, as the event does."""
        placed = [
            (word.start, word.end, word)
            for word in self._words
            if word.field == field and word.start >= 0 and text[word.start : word.end] == word.text
        ]
        others = [
            (use.start(), use.end(), word)
            for use in _LETTERS.finditer(text)
            if (word := self._by_stem.get(stem(use[0])))
        ]
        done = 0
        for start, end, word in sorted(placed + others, key=lambda span: span[0]):
            if done <= start < end:
                yield Piece(text[done:start], None)
                yield Piece(text[start:end], word)
                done = end
        yield Piece(text[done:], None)
