"""The tokeniser: finds a batch's words in one pass over its UTF-8, and makes no string of them.

A word is known by its key, a 64-bit hash of its stem. Two stems of one vocabulary and one filing
share a key about once in a trillion filings.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.hashing import EMPTY_KEY, with_byte
from patentstream_models.columns.kernels import kernel, kernel_helper
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Bytes, Ints, Keys
from patentstream_models.text.invisible import JOINERS, is_joiner
from patentstream_models.text.plurals import plural_ending

MAX_LETTERS = 40
"""A longer run of letters is cut into several words."""

_PLAIN_LETTER = r"[^\W\d_]"
_PAST_THE_LETTERS = 0x40000  # the later planes of Unicode have none
# A soft hyphen or a word joiner between two letters, as Word leaves them, does not part a word.
LETTER = re.compile(rf"{_PLAIN_LETTER}|(?<={_PLAIN_LETTER})[{JOINERS}](?={_PLAIN_LETTER})")
_TYPESETTING = str.maketrans(
    dict.fromkeys(JOINERS, "")
    | dict(zip("\ufb00\ufb01\ufb02\ufb03\ufb04", ["ff", "fi", "fl", "ffi", "ffl"], strict=True))
)
_LOWER_CASE = 0x20  # the bit that an ASCII capital lacks
_A, _S, _Y, _Z = b"asyz"


class Scan(NamedTuple):
    """Each array but `sizes` has an entry for each occurrence of a word."""

    key: Keys
    start: Ints
    end: Ints
    """`start:end` are its bytes in the buffer."""
    sizes: Ints
    """How many words each text has."""


def is_word(text: str) -> bool:
    return 2 <= len(LETTER.findall(text)) == len(text) <= MAX_LETTERS


def as_typed(spelling: str) -> str:
    """In lower case, and without the ligatures and hidden hyphens of text from a PDF or Word."""
    return (spelling if spelling.isascii() else spelling.translate(_TYPESETTING)).lower()


def stem(spelling: str) -> str:
    """Lower case and singular."""
    word = as_typed(spelling)
    third_last, second_last, last = map(ord, word[-3:].rjust(3))
    cut, adds_y = plural_ending(len(word), third_last, second_last, last)
    return word[: len(word) - cut] + "y" * adds_y


def keys_of(stems: Iterable[str]) -> Keys:
    return Spans.of(stems).keys()


def scan(texts: Spans) -> Scan:
    """A word is two letters or more."""
    key, start, end, sizes, not_ascii = _scan(*texts, _alphabets())
    if len(not_ascii):  # lower case in other alphabets depends on context, which Python knows
        spellings = Spans(texts.data, start[not_ascii], end[not_ascii]).strings()
        key[not_ascii] = keys_of(map(stem, spellings))
    return Scan(key, start, end, sizes)


@cache
def _alphabets() -> Ints:
    """Where each range of letters in Unicode starts and ends, by turns.

    Numba's own tests of a character differ from Python's: to them, "ï" is no letter.
    """
    every = np.arange(_PAST_THE_LETTERS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return np.array([run.span() for run in re.finditer(f"{_PLAIN_LETTER}+", every)]).ravel()


@kernel_helper
def _character(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at this byte of valid UTF-8, and how many bytes it has."""
    first = int(data[at])
    if first < 0x80:
        return first, 1
    width = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    code = first & (0x7F >> width)
    for following in range(at + 1, at + width):
        code = code << 6 | data[following] & 0x3F
    return code, width


@kernel_helper
def _is_letter(code: int, alphabets: Ints) -> bool:
    return bool(np.searchsorted(alphabets, code, "right") % 2)


@kernel_helper
def _other_letter(
    data: Bytes, at: int, stop: int, follows_letter: bool, alphabets: Ints
) -> tuple[bool, int]:
    """Whether the character outside ASCII at this byte belongs to a word, and its bytes."""
    code, width = _character(data, at)
    if is_joiner(code):
        is_inside = follows_letter and at + width < stop
        return is_inside and _is_letter(_character(data, at + width)[0], alphabets), width
    return _is_letter(code, alphabets), width


@kernel
def _scan(
    data: Bytes, text_start: Ints, text_end: Ints, alphabets: Ints
) -> tuple[Keys, Ints, Ints, Ints, Ints]:
    """The columns of a `Scan`, and the words outside ASCII, whose keys are still to be made."""
    most = (text_end.sum() - text_start.sum()) // 2
    keys, not_ascii = np.empty(most, np.uint64), np.empty(most, np.int64)
    starts, ends = np.empty(most, np.int64), np.empty(most, np.int64)
    sizes = np.zeros(len(text_start), np.int64)
    words = others = 0
    for text in range(len(sizes)):
        at, stop, before, was_cut = text_start[text], text_end[text], words, False
        while at < stop:
            # 1. Take the letters from here on. `gap` is the size of the character that ends them.
            start, letters, key, gap = at, 0, EMPTY_KEY, 0
            while at < stop and letters < MAX_LETTERS:
                byte = data[np.uint64(at)]
                if _A <= byte | _LOWER_CASE <= _Z:
                    key, at = with_byte(key, byte | _LOWER_CASE), at + 1
                elif byte < 0x80:
                    gap = 1
                    break
                else:
                    follows_letter = letters > 0 or was_cut
                    belongs, width = _other_letter(data, at, stop, follows_letter, alphabets)
                    if not belongs:
                        gap = width
                        break
                    at += width
                letters += 1
            # 2. Record them, under the key of their singular.
            if letters >= 2:
                if at - start > letters:
                    not_ascii[others], others = words, others + 1
                elif data[np.uint64(at - 1)] | _LOWER_CASE == _S:
                    key = _key_of_singular(data, start, at)
                keys[words], starts[words], ends[words], words = key, start, at, words + 1
            at, was_cut = at + gap, gap == 0
        sizes[text] = words - before
    return keys[:words], starts[:words], ends[:words], sizes, not_ascii[:others]


@kernel_helper
def _key_of_singular(data: Bytes, start: int, end: int) -> np.uint64:
    third_last, second_last = data[max(start, end - 3)] | _LOWER_CASE, data[end - 2] | _LOWER_CASE
    cut, adds_y = plural_ending(end - start, third_last, second_last, _S)
    key = EMPTY_KEY
    for at in range(start, end - cut):
        key = with_byte(key, data[at] | _LOWER_CASE)
    return with_byte(key, _Y) if adds_y else key
