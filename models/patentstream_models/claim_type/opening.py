"""Finds each claim's target: the words of its preamble that name what is claimed.

In "A rotary pump comprising", it lies between the start marker "A" and the end marker "comprising".
"""

import re
from typing import NamedTuple

from patentstream_models.claim_type.lexicon import START_MARKERS, TYPE_NAME_SET, TYPE_WORD_SET
from patentstream_models.claim_type.plain_text import plain_text
from patentstream_models.claim_type.target import split_at_end_marker
from patentstream_models.claim_type.word_lists import WordLists
from patentstream_models.columns.spans import Spans

_OPENING_CHARS = 400

# What is claimed may come after its setting: "In a network with ..., a method comprising".
_SETTING_STARTS = ("in ", "within ", "for ", "on ")
_SETTING = re.compile(
    rf"(?:{'|'.join(_SETTING_STARTS)})(?:use \w+ )?(?:an?|the) .*?[,;:] "
    r"(?=(?:an? )?(?:[\w-]+ ){0,3}(?:method|process|apparatus|system)(?: of| for|,? compr))"
    # In "In a pump ..., the improvement comprising", it is the pump that is claimed.
    r"|(?:in|for use \w+) an? (?!.*improvement).*?, (?=an? )"
)
_STARTS = tuple(f"{before}{marker} " for before in ("", "in ") for marker in START_MARKERS)
# Whatever markers come before it, a "method" with no article of its own is the target's noun:
# "A depth of field measuring method, comprising".
_UP_TO_METHOD = re.compile(
    r"(?:(?!(?:an?|the|said|for|by|claims?|wherein|comprising|using)\b)[^ :;]++ ){0,14}?"
    r"method(?=,? (?:for|of|comprising|including)\b)"
)
_WORD = re.compile(r"[^\W_]+")
_RESTATEMENT = re.compile(r"\b(?:the|said) (?:[\w-]+ ){0,4}?([a-z]+),? compris")


class Openings(NamedTuple):
    target: WordLists
    """Lower case, with hyphenated words taken apart. English puts the noun last."""
    rest: Spans
    """The plain text that follows, from the end marker on."""


def read_openings(bodies: Spans) -> Openings:
    text = plain_text(bodies.head(2 * _OPENING_CHARS), without_asides=True)
    text = _without_setting(text).without_prefix(_STARTS).head(_OPENING_CHARS)
    target, rest = split_at_end_marker(text)
    return _up_to_type_word(text, Openings(WordLists(target), rest))


def _without_setting(text: Spans) -> Spans:
    rows = text.starts_with(_SETTING_STARTS).nonzero()[0]
    if not len(rows):
        return text
    start = text.start.copy()
    for row, words in zip(rows.tolist(), text.rows(rows).strings(), strict=True):
        if setting := _SETTING.match(words):
            start[row] += len(setting[0].encode())
    return Spans(text.data, start, text.end)


def _up_to_type_word(text: Spans, openings: Openings) -> Openings:
    """Corrects the targets that end in no type word although the claim's head noun is one."""
    target, rest = openings
    rows = (~target.last.is_in(TYPE_WORD_SET)).nonzero()[0]
    if not len(rows):
        return openings
    rows = rows[text.rows(rows).contains("method") | target.has(TYPE_NAME_SET)[rows]]
    strings = (each.rows(rows).strings() for each in (text, target.text, rest))
    found = list(map(_named_up_to_type_word, *strings, strict=True))
    if not any(found):
        return openings
    rows, named = rows[list(map(bool, found))], list(filter(None, found))
    start = rest.start.copy()
    start[rows] = text.start[rows] + [len(each.encode()) for each in named]
    words = target.text.replaced(rows, [" ".join(_WORD.findall(each)) for each in named])
    return Openings(WordLists(words), Spans(text.data, start, text.end).without_prefix((" ",)))


def _named_up_to_type_word(text: str, target: str, rest: str) -> str:
    if method := _UP_TO_METHOD.match(text):
        return method[0]
    # "A system managing bandwidth, the system comprising"
    if names := TYPE_NAME_SET.intersection(target.split()):
        noun = restated[1] if (restated := _RESTATEMENT.search(rest)) else ""
        if noun in names:
            return text[: text.index(noun) + len(noun)]
    return ""
