"""Tells by their words whether two parts of an XML document are about one invention."""

import re

from patentstream.files.readers.xml.byte_search import find

# This leaves out the names of tags and attributes, which stand beside other characters.
_LONG_WORD = re.compile(rb" ([a-z]{6,})(?=[ ,.;:])")
_SAMPLE_BYTES = 3_000
_MIN_WORDS, _MAX_WORDS = 10, 24


def subject_changes_at(document: bytes, at: int) -> bool:
    """Claims use the words of the text before them, and an abstract those of the text after it."""
    claims = _longest_words(document, max(at, find(document, b"<claims")), len(document))
    if len(claims) < _MIN_WORDS or _mostly_occur(claims, document, 0, at):
        return False
    start = max(0, find(document, b"<abstract"))
    abstract = _longest_words(document, start, max(start, find(document, b"</abstract>")))
    return not _mostly_occur(abstract, document, at, len(document))


def _longest_words(document: bytes, start: int, end: int) -> list[bytes]:
    words = dict.fromkeys(_LONG_WORD.findall(document, start, min(end, start + _SAMPLE_BYTES)))
    return sorted(words, key=len, reverse=True)[:_MAX_WORDS]


def _mostly_occur(words: list[bytes], document: bytes, start: int, end: int) -> bool:
    """Parts of one document share nearly all such words, and parts of two about a third."""
    found = 0
    for word in words:
        found += find(document, word, start, end) >= 0
        if 2 * found >= len(words):
            return True
    return False
