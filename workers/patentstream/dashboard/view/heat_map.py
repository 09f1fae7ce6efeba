"""Highlights the words in a filing's text that speak for and against its predicted class."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from patentstream_models.events.classification import Word
from patentstream_models.events.structs import AnyEvent, EventStruct
from patentstream_models.text.scanning import LETTER, stem

SHADES = 5
_LETTERS = re.compile(f"(?:{LETTER.pattern})+")


class Piece(NamedTuple):
    text: str
    word: Word | EventStruct | None


class HeatMap:
    """An event locates only a word's first use, but its relevance covers all, so all are marked."""

    def __init__(self, event: AnyEvent) -> None:
        found = event.classification.explanation if event.classification else None
        self._words = [*found.words, *found.against] if found else []
        self._by_stem = {stem(word.text): word for word in self._words}
        self._strongest = max((abs(word.relevance) for word in self._words), default=0) or 1

    def shade(self, word: Word | EventStruct) -> str:
        """The word's CSS classes. The square root keeps weak words visible beside a strong one."""
        step = math.ceil(SHADES * math.sqrt(abs(word.relevance) / self._strongest))
        return f"{'against' if word.relevance < 0 else 'for'} shade-{max(1, step)}"

    def pieces(self, field: str, text: str) -> Iterator[Piece]:
        """Splits the text into plain and marked pieces. The event's offsets are in code points."""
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
