"""Normalises text for the rules and the model."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from patentstream_models.claim_type.lexicon import (
    END_MARKERS,
    MAKING_NOUNS,
    MEDIUM_WORDS,
    TYPE_WORDS,
)
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Bytes, Ints
from patentstream_models.patents.claims.numbering import DASH
from patentstream_models.text.scanning import as_typed

_LINE_END_HYPHEN = re.compile(r"\b([a-z]++)-[ \t]*+[\r\n]\s*+(?=([a-z]++))")
_HYPHEN_AT_LINE_END = re.compile(r"-[ \t]*+[\r\n]")
# A hyphen at a line's end is dropped only within these words: "compo-sition", not "spring-loaded".
_WHOLE_WORDS = frozenset().union(
    TYPE_WORDS, END_MARKERS, MEDIUM_WORDS, MAKING_NOUNS, ("preceding", "previous", "foregoing")
)
_UNUSUAL = re.compile(r"[^\x00-}]")
_SPACE, _OPEN, _CLOSE = b" ()"
_FOLDED = np.array(
    [_SPACE if chr(byte).isspace() else ord(chr(byte).lower()) for byte in range(0x80)]
    + list(range(0x80, 0x100)),
    np.uint8,
)


def plain_text(texts: Spans, without_asides: bool = False) -> Spans:
    """Lower case with single spaces, and without ligatures, typographic dashes or line wrapping.

    Any non-ASCII character that remains is a letter or a numeral, so kernels need no Unicode
    tables. Asides are the parts in parentheses, such as reference signs and abbreviations.
    """
    unusual = (~texts.is_ascii() | texts.contains("\n", "\r")).nonzero()[0]
    if len(unusual):
        texts = texts.packed().replaced(unusual, map(_as_if_typed, texts.rows(unusual).strings()))
    return Spans.between(*_folded(*texts, without_asides))


def _as_if_typed(text: str) -> str:
    if not text.isascii():
        text = _UNUSUAL.sub(lambda m: _typed(m[0]), unicodedata.normalize("NFKC", text).lower())
    if _HYPHEN_AT_LINE_END.search(text):
        text = _LINE_END_HYPHEN.sub(_rejoined, text.lower())
    return text


@lru_cache(maxsize=1_024)
def _typed(character: str) -> str:
    """The ASCII stand-in for a space, a digit, a dash or a symbol. A letter stays as it is."""
    if character.isspace():
        return "\f"
    if character.isdigit():
        return str(unicodedata.digit(character))
    if re.fullmatch(DASH, character):
        return "-"
    return character if character.isalnum() else "*" * len(as_typed(character))


def _rejoined(broken: re.Match[str]) -> str:
    return broken[1] if broken[1] + broken[2] in _WHOLE_WORDS else broken[1] + "-"


@kernel
def _folded(data: Bytes, start: Ints, end: Ints, without_asides: bool) -> tuple[Bytes, Ints]:
    """Lowers ASCII and collapses spaces. Of nested asides, only the innermost is removed."""
    folded, offsets = (
        np.empty(end.sum() - start.sum(), np.uint8),
        np.zeros(len(start) + 1, np.int64),
    )
    size = 0
    for row in range(len(start)):
        after_space, aside = True, -1
        for at in range(start[row], end[row]):
            byte = _FOLDED[data[np.uint64(at)]]
            if byte == _OPEN and without_asides:
                aside = size
            elif byte == _CLOSE and aside >= 0:
                size, byte, aside = aside, np.uint8(_SPACE), -1
                after_space = size == offsets[row] or folded[size - 1] == _SPACE
            folded[np.uint64(size)] = byte
            size += not (after_space & (byte == _SPACE))
            after_space = byte == _SPACE
        size -= after_space and size > offsets[row]
        offsets[row + 1] = size
    return folded[:size], offsets
