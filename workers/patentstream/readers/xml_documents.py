"""Cuts a weekly file, which is many XML documents end to end, and parses each on its own."""

import re
from collections.abc import Iterator
from io import BufferedIOBase

from lxml import etree

from patentstream.errors import InvalidInputError
from patentstream.readers.items import Note, RawRecord
from patentstream.readers.uspto_application import read_application

MAX_DOCUMENT_BYTES = 256 * 2**20
_CHUNK_BYTES = 2**20
_END_TAG = b"</us-patent-application>"
# A document starts at its declaration. One without starts where the last application ended.
_BOUNDARY = re.compile(rb"<(?:\?xml\s|" + _END_TAG[1:] + rb")")
_ROOT = re.compile(rb"<!--.*?-->|<([A-Za-z][\w.:-]*)", re.DOTALL)
_PADDING = b" \t\r\n\xef\xbb\xbf"

_OTHER_FORMATS = {
    "us-patent-grant": "USPTO grant XML",
    "ep-patent-document": "European full-text XML",
    "PATDOC": "USPTO's grant XML v2.5 (2002 to 2004)",
    "patent-application-publication": "USPTO's application XML v1.5 or v1.6 (2001 to 2004)",
}


def read_xml(stream: BufferedIOBase, name: str) -> Iterator[RawRecord | Note]:
    # Nothing is fetched, and no entity is expanded.
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    for count, document in enumerate(split_documents(stream), 1):
        place = f"{name}, document {count}"
        root = next((tag[1].decode() for tag in _ROOT.finditer(document) if tag[1]), None)
        if root == "sequence-cwu":
            yield Note("passed over", place, "a sequence listing")
        elif root != "us-patent-application":
            what = _OTHER_FORMATS.get(root or "", "not XML that is recognised (is it UTF-8?)")
            yield Note("failed", place, f"is {what}; only USPTO application XML v4 is read")
        else:
            try:
                application = etree.fromstring(_without_description(document), parser)
            except etree.XMLSyntaxError as error:
                yield Note("failed", place, f"is not well-formed XML: {error.msg}")
            else:
                yield from read_application(application, place)


def split_documents(stream: BufferedIOBase) -> Iterator[bytes]:
    pending, searched = bytearray(), 0
    while chunk := stream.read1(_CHUNK_BYTES):
        pending += chunk
        start = 0
        for boundary in _BOUNDARY.finditer(pending, searched):
            end = boundary.end() if boundary[0] == _END_TAG else boundary.start()
            if document := pending[start:end].strip(_PADDING):
                yield bytes(document)
            start = end
        pending = pending[start:] if start else pending
        searched = max(0, len(pending) - len(_END_TAG))  # a boundary can straddle two chunks
        if len(pending) > MAX_DOCUMENT_BYTES:
            raise InvalidInputError(f"has a document of over {MAX_DOCUMENT_BYTES // 2**20} MiB")
    if document := pending.strip(_PADDING):
        yield bytes(document)


def _without_description(document: bytes) -> bytes:
    """It is most of a document, and no model reads it. Its line breaks stay, for error messages."""
    start, end = document.find(b"<description "), document.rfind(b"</description>")
    if not 0 <= start < end:
        return document
    line_breaks = b"\n" * document.count(b"\n", start, end)
    return document[:start] + line_breaks + document[end + len(b"</description>") :]
