"""Finds the end marker of each claim's target, in a Numba kernel that goes word by word.

The kernel sees each word as a bit mask, with a bit for each list of the lexicon that contains it.
"""

from functools import cache

import numpy as np

from patentstream_models.claim_type import lexicon
from patentstream_models.claim_type.word_lists import lexicon_lookup, members
from patentstream_models.columns.hashing import key_of
from patentstream_models.columns.kernels import kernel, kernel_helper
from patentstream_models.columns.lookup import Slots, slot_of
from patentstream_models.columns.spans import Phrases, Spans, agreeing, as_phrases, is_digit
from patentstream_models.columns.types import Bytes, Ints, Keys

_MAX_TARGET_WORDS = 24

_LISTED = {
    (_END_MARKER := 1 << 0): lexicon.END_MARKERS,
    (_MARKER_IN_NAMES := 1 << 1): lexicon.MARKERS_IN_NAMES,
    (_ENDS_EMPTY_TARGET := 1 << 2): lexicon.FIRST_WORD_MARKERS,
    (_TYPE_NAME := 1 << 3): lexicon.TYPE_NAME_SET,
    (_TYPE_WORD := 1 << 4): lexicon.TYPE_WORD_SET,
    (_CARRIER := 1 << 5): lexicon.CARRIERS,
    (_METHOD := 1 << 6): frozenset({"method"}),
    (_CONJUNCTION := 1 << 7): lexicon.CONJUNCTIONS,
    (_ARTICLE := 1 << 8): lexicon.ARTICLES,
    (_AFTER_PARTICIPLE := 1 << 9): lexicon.AFTER_PARTICIPLE,
    (_NOT_PARTICIPLE := 1 << 10): lexicon.NOT_PARTICIPLES,
    (_SET := 1 << 11): lexicon.SET,
    (_AFTER_SET := 1 << 12): lexicon.AFTER_SET,
    (_COMMA := 1 << 13): lexicon.COMMA,
    (_STOP := 1 << 14): lexicon.STOPS,
}
# These bits come from a word's spelling, and not from a list.
_ADVERB, _ING_FORM, _PARTICIPLE, _NUMERAL = 1 << 15, 1 << 16, 1 << 17, 1 << 18
_BY_ENDING = {"ably": _ADVERB, "ing": _ING_FORM} | dict.fromkeys(
    ("ed", "able", "ible", "made"), _PARTICIPLE
)
_ENDINGS = as_phrases(tuple(_BY_ENDING))
_ENDING_SIZES = np.array(list(map(len, _BY_ENDING)))
_ENDING_BITS = np.array(list(_BY_ENDING.values()))

_IS_ALPHANUMERIC = np.array([byte >= 0x80 or chr(byte).isalnum() for byte in range(256)])
_SPACE, _HYPHEN, _APOSTROPHE, _UNDERSCORE, _FULL_STOP = b" -'_."
_MARKS = tuple(b",:;")
_AND = np.frombuffer(b"and", np.uint8)


def split_at_end_marker(text: Spans) -> tuple[Spans, Spans]:
    """The target's words with single spaces between, and the plain text from the marker on."""
    data, start, end, marker = _targets(*text, as_phrases(lexicon.SET_PHRASES), *_bits_table())
    return Spans(data, start, end), Spans(text.data, marker, text.end)


@cache
def _bits_table() -> tuple[Slots, Keys, Ints]:
    """The lexicon's hash table, and the bit mask of each word in it."""
    bits = np.sum([bit * members(words) for bit, words in _LISTED.items()], 0, np.int64)
    return lexicon_lookup().slots, lexicon_lookup().keys, bits


@kernel_helper
def _ends(last: int, word: int, following: int) -> bool:
    """Whether `word` ends the target. All three are bit masks, and `last` precedes `word`."""
    if word & _SET and following & _AFTER_SET:
        return True
    if word & _CONJUNCTION:
        return following & (_END_MARKER | _ARTICLE) == _END_MARKER
    if last & _CONJUNCTION and word & _ARTICLE:
        return False
    if last & _METHOD or word & _STOP:
        return True
    if word & _COMMA:  # not between adjectives: "A small, light pump"
        return bool(last & _TYPE_WORD)
    after_noun = bool(last & (_TYPE_NAME | _CARRIER))
    if word & _MARKER_IN_NAMES and following & (_TYPE_NAME | _CONJUNCTION):
        return after_noun
    return bool(word & _END_MARKER) or _opens_clause(word, following, after_noun)


@kernel_helper
def _opens_clause(word: int, following: int, after_noun: bool) -> bool:
    """Whether a participle ends the target. Many are nouns too, as in "A pump housing for"."""
    if word & _ADVERB:  # "A device movably mounted"
        return after_noun
    if word & _ING_FORM:
        return bool(following & _ARTICLE) or (after_noun and bool(following & _AFTER_PARTICIPLE))
    is_participle = word & (_PARTICIPLE | _NOT_PARTICIPLE) == _PARTICIPLE
    return is_participle and bool(following & _AFTER_PARTICIPLE)


@kernel
def _targets(
    data: Bytes, start: Ints, end: Ints, set_phrases: Phrases, slots: Slots, keys: Keys, bits: Ints
) -> tuple[Bytes, Ints, Ints, Ints]:
    """The targets as spans of a new buffer, and where in `data` each end marker is."""
    written = np.empty(4 * (end.sum() - start.sum()), np.uint8)  # a comma can become "and "
    starts, ends, marker, size = start.copy(), end.copy(), end.copy(), 0
    for row in range(len(start)):
        starts[row], words, last = size, 0, 0
        at, to = _next_token(data, start[row], end[row], set_phrases)
        while at < end[row] and words < _MAX_TARGET_WORDS:
            next_at, next_to = _next_token(data, to, end[row], set_phrases)
            word = bits[slots[slot_of(slots, keys, key_of(data, at, to))]] | _form(data, at, to)
            following = bits[slots[slot_of(slots, keys, key_of(data, next_at, next_to))]]
            is_list = word & _COMMA and last & following & _TYPE_NAME  # "A method, system and"
            word = _CONJUNCTION if is_list else word
            if _ends(last, word, following) if words else word & _ENDS_EMPTY_TARGET:
                break
            if not word & (_COMMA | _NUMERAL):  # a numeral is a reference sign without brackets
                part = size
                for place in range(len(_AND) if is_list else to - at):
                    byte = _AND[place] if is_list else data[at + place]
                    written[size], size = _SPACE if byte == _HYPHEN else byte, size + 1
                    if written[size - 1] == _SPACE:
                        part, words = size, words + 1
                last = bits[slots[slot_of(slots, keys, key_of(written, part, size))]]
                written[size], size, words = _SPACE, size + 1, words + 1
            at, to = next_at, next_to
        ends[row], marker[row] = size - (words > 0), at
    return written[:size], starts, ends, marker


@kernel_helper
def _next_token(data: Bytes, at: int, end: int, set_phrases: Phrases) -> tuple[int, int]:
    """The span of a set phrase, a word with its hyphens, or a punctuation mark. Empty at `end`."""
    while at < end and not _IS_ALPHANUMERIC[data[at]]:
        ends_sentence = data[at] == _FULL_STOP and (at + 1 == end or data[at + 1] == _SPACE)
        if ends_sentence or data[at] in _MARKS:
            return at, at + 1
        at += 1
    for phrase in range(len(set_phrases) if at < end else 0):
        if set_phrases[phrase, 0] != data[at]:
            continue
        to = at + agreeing(data, at, end, set_phrases, phrase)
        if not set_phrases[phrase, to - at] and (
            to == end or not (_IS_ALPHANUMERIC[data[to]] or data[to] == _UNDERSCORE)
        ):
            return at, to
    to = at
    while to < end and _IS_ALPHANUMERIC[data[to]]:
        to += 1
        if to + 1 < end and data[to] in (_HYPHEN, _APOSTROPHE) and _IS_ALPHANUMERIC[data[to + 1]]:
            to += 1
    return at, to


@kernel_helper
def _form(data: Bytes, at: int, to: int) -> int:
    """The bits that a token's spelling gives it."""
    for ending in range(len(_ENDINGS)):
        size = _ENDING_SIZES[ending]
        if to - size >= at and agreeing(data, to - size, to, _ENDINGS, ending) == size:
            return int(_ENDING_BITS[ending])
    while at < to and is_digit(data[at]):
        at += 1
    return _NUMERAL if at == to else 0
