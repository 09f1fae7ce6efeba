"""Splits a weekly file, which is many XML documents end to end, and calls each one's reader."""

import re
from collections.abc import Iterator
from io import BufferedIOBase

from lxml import etree

from patentstream.files.readers.records import Note, Records
from patentstream.files.readers.xml.byte_search import find_all
from patentstream.files.readers.xml.european import read_european
from patentstream.files.readers.xml.gaps import has_gap
from patentstream.files.readers.xml.parsing import DocumentParser
from patentstream.files.readers.xml.uspto import read_uspto

MAX_DOCUMENT_BYTES = 32 * 2**20
"""This does not count the description, which may have any size."""

_READERS = {
    "us-patent-application": read_uspto,
    "us-patent-grant": read_uspto,
    "ep-patent-document": read_european,
}
_RETIRED = {
    "PATDOC": "USPTO's grant SGML v2.4 or grant XML v2.5 (2001 to 2004)",
    "patent-application-publication": "USPTO's application XML v1.5 or v1.6 (2001 to 2004)",
}
_GAP = (
    "has lost part of its description or drawings, and perhaps the documents after it. "
    "Its claims may be another's, and are left out: get the file again"
)

_CHUNK_BYTES = 2**18
_HEAD_BYTES = 2**16
_LONGEST_TAG = 32
_DECLARATION = b"<?xml"
_END_TAGS = [f"</{root}>".encode() for root in _READERS]
_ROOT = re.compile(rb"<!--.*?(?:-->|\Z)|<([A-Za-z][\w.:-]*)", re.DOTALL)
_PADDING = b" \t\r\n\xef\xbb\xbf"
_OPEN, _CLOSE = b"<description ", b"</description>"


class _HeadOnly(bytes):
    """Only the start of a document, because the whole is over MAX_DOCUMENT_BYTES."""


def read_xml(stream: BufferedIOBase, name: str) -> Records:
    parser = DocumentParser()
    for count, document in enumerate(split_documents(stream), 1):
        place = f"{name}, document {count}"
        root = next((tag[1].decode() for tag in _ROOT.finditer(document) if tag[1]), "")
        if root in ("sequence-cwu", "ST26SequenceListing"):
            yield Note("passed over", place, "a sequence listing")
        elif not root and document.startswith(b"<!--") and document.endswith(b"-->"):
            continue
        elif root in _RETIRED:
            yield Note("failed", place, f"is {_RETIRED[root]}; USPTO's XML is read from 2005 on")
        elif root not in _READERS:
            yield Note("failed", place, "is not USPTO or European full-text XML in UTF-8")
        elif isinstance(document, _HeadOnly):
            limit = MAX_DOCUMENT_BYTES // 2**20
            yield Note("failed", place, f"has over {limit} MiB beside its description")
        else:
            try:
                tree = parser.parse(document)
            except etree.XMLSyntaxError as error:
                yield Note("failed", place, f"is not well-formed XML: {error.msg}")
            else:
                if has_gap(document):
                    yield Note("failed", place, _GAP)
                    etree.strip_elements(tree, "claims")
                yield from _READERS[root](tree, place)


def split_documents(stream: BufferedIOBase) -> Iterator[bytes]:
    pending, searched = bytearray(), 0
    head: _HeadOnly | None = None
    while chunk := stream.read1(_CHUNK_BYTES):
        pending += chunk
        start = 0
        for end in _boundaries(pending, searched):
            if document := head or bytes(memoryview(pending)[start:end]).strip(_PADDING):
                yield document
            start, head = end, None
        del pending[:start]
        if len(pending) > MAX_DOCUMENT_BYTES:
            _empty_description(pending)
        if head or len(pending) > MAX_DOCUMENT_BYTES:
            head = head or _HeadOnly(pending[:_HEAD_BYTES])
            del pending[:-_LONGEST_TAG]
        searched = max(0, len(pending) - _LONGEST_TAG)  # a boundary can straddle two chunks
    if document := head or bytes(pending).strip(_PADDING):
        yield document


def _boundaries(text: bytearray, start: int) -> list[int]:
    """A document starts at its declaration. One without starts where the last one ended."""
    declarations = [
        at
        for at in find_all(text, _DECLARATION, start)
        if text[at + len(_DECLARATION) : at + len(_DECLARATION) + 1].isspace()
    ]
    ends = [at + len(tag) for tag in _END_TAGS for at in find_all(text, tag, start)]
    return sorted(declarations + ends)


def _empty_description(unfinished: bytearray) -> None:
    """Keeps the description's tags, and the last bytes read, which may be half of its end tag."""
    if (start := unfinished.find(_OPEN)) >= 0:
        end = unfinished.find(_CLOSE, start)
        del unfinished[start + len(_OPEN) : end if end >= 0 else -_LONGEST_TAG]
