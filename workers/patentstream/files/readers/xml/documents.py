"""Splits a weekly file, which is many XML documents end to end, and calls each one's reader."""

import re
from collections.abc import Iterator
from dataclasses import replace
from io import BufferedIOBase

from lxml import etree

from patentstream.files.readers.records import Note, Records
from patentstream.files.readers.xml.byte_search import find_all
from patentstream.files.readers.xml.european import read_european
from patentstream.files.readers.xml.gaps import Damage, find_gap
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
    "has lost part of its text or drawings, and perhaps the documents after it. "
    "Its claims may be another's, and are left out: get the file again"
)
_MIXED = "is the start of one document and the rest of another: get the file again"
_ZEROED = "has NUL bytes in place of its text, and perhaps of other documents: get the file again"
# Such as a bare ampersand. Any other error is in the tags, as when bytes are missing.
_BAD_CHARACTER = (
    etree.ErrorTypes.ERR_NAME_REQUIRED,
    etree.ErrorTypes.ERR_ENTITYREF_SEMICOL_MISSING,
    etree.ErrorTypes.ERR_INVALID_CHAR,
    etree.ErrorTypes.ERR_INVALID_ENCODING,
)
_IN_UTF_16 = re.compile(rb"(?:\xff\xfe|\xfe\xff)?\0?(?:[^\0]\0){4}")

_CHUNK_BYTES = 2**18
_HEAD_BYTES = 2**16
_LONGEST_TAG = 32
_DECLARATION = b"<?xml"
_END_TAGS = tuple(f"</{root}>".encode() for root in _READERS)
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
        elif b"\0" in document and not _IN_UTF_16.match(document):
            yield _lost(place, _ZEROED, document)
        elif root not in _READERS:
            yield _lost(place, "is not USPTO or European full-text XML in UTF-8", document)
        elif isinstance(document, _HeadOnly):
            limit = MAX_DOCUMENT_BYTES // 2**20
            yield Note("failed", place, f"has over {limit} MiB beside its description")
        else:
            yield from _read_document(parser, document, root, place)


def _read_document(parser: DocumentParser, document: bytes, root: str, place: str) -> Records:
    gap = find_gap(document)
    try:
        tree = parser.parse(document)
    except etree.XMLSyntaxError as error:
        is_in_tags = error.code not in _BAD_CHARACTER or "StartTag" in error.msg
        is_cut = bool(gap) or is_in_tags or not document.endswith(_END_TAGS)
        reason = f"is not well-formed XML: {error.msg}"
        yield Note("failed", place, reason, breaks_off=is_cut, record=document)
        return
    if gap is Damage.IN_FRONT_PAGE:
        yield _lost(place, _MIXED, document)
        return
    if gap:
        yield _lost(place, _GAP, document)
        etree.strip_elements(tree, "claims")
    for item in _READERS[root](tree, place):
        if isinstance(item, Note) and item.kind == "failed":
            item = replace(item, record=document)
        yield item


def _lost(place: str, reason: str, document: bytes) -> Note:
    """Damage that may have taken other documents with it."""
    record = None if isinstance(document, _HeadOnly) else document
    return Note("failed", place, reason, breaks_off=True, record=record)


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
