"""Detects that bytes are missing from a weekly file, from inside one document into a later one.

What is left is often well-formed XML, with one document's number and title and another's claims.
"""

import re

from patentstream.files.readers.xml.byte_search import count, find, rfind

# This leaves out the "P-00012" of early 2005, when intact documents skipped and repeated numbers.
_PARAGRAPH = re.compile(rb'(<p id="p-?)(\d{1,9})"')
_DRAWING_OF = re.compile(rb' file="US\w+-')
_DESCRIPTION = b"<description "


def has_gap(document: bytes) -> bool:
    start = find(document, _DESCRIPTION)
    return start >= 0 and (_mixes_drawings(document, start) or _skips_paragraphs(document, start))


def _mixes_drawings(document: bytes, end: int) -> bool:
    """Drawings come before the description, and each is named after its document."""
    start = rfind(document, b"<drawings ", 0, end)
    first = _DRAWING_OF.search(document, start, end) if start >= 0 else None
    if not first:
        return False
    return not document.startswith(first[0], rfind(document, b' file="US', start, end))


def _skips_paragraphs(document: bytes, start: int) -> bool:
    """The offices number paragraphs consecutively."""
    end = rfind(document, b"</description>")
    first = _PARAGRAPH.match(document, document.find(b'<p id="', start, end))
    if document.find(_DESCRIPTION, start + 1, first.start() if first else end) >= 0:
        return True
    if not first:
        return False
    last = _PARAGRAPH.match(document, rfind(document, first[1], start, end))
    return not last or count(document, first[1], start, end) != int(last[2]) - int(first[2]) + 1
