"""Parses one XML document, and gives its text as a reader of the printed page sees it."""

import html
import re

from lxml import etree
from lxml.etree import _Element as Element

from patentstream.files.readers.xml.byte_search import count, find, rfind

# No model reads these, and they are most of a document. Citations are only counted.
_UNREAD = [
    (b"<description ", b"</description>"),
    (b"<drawings ", b"</drawings>"),
    (b"<us-field-of-classification-search>", b"</us-field-of-classification-search>"),
]
_CITATION_LISTS = [
    (b"<us-references-cited>", b"</us-references-cited>"),
    (b"<references-cited>", b"</references-cited>"),
]
# Every other element inside a text, such as <b> or <sub>, is part of its word.
_BLOCK_TAG = re.compile(
    rb"<(?=/?(?:p|heading|claim-text|br|li|entry|row|chemistry|maths|tables)[\s/>])"
)
_TEXT = etree.XPath("normalize-space()", smart_strings=False)


class DocumentParser:
    """Nothing is fetched, and no entity is expanded. Raises lxml's XMLSyntaxError."""

    def __init__(self) -> None:
        self._parser = etree.XMLParser(
            resolve_entities=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )

    def parse(self, document: bytes) -> Element:
        read = _with_blocks_apart(_without_unread_parts(document))
        try:
            tree = etree.fromstring(read, self._parser)
        except etree.XMLSyntaxError:
            etree.fromstring(document, self._parser)  # for an error with the right line number
            raise
        # The offices' DTDs name characters as HTML does. Any other entity stays as it is written.
        if count(read, b"&") > count(read, b"&#"):
            for entity in list(tree.iter(etree.Entity)):
                entity.tail = html.unescape(entity.text or "") + (entity.tail or "")
            etree.strip_elements(tree, etree.Entity, with_tail=False)
        return tree


def text_of(element: Element | None) -> str:
    """All the text inside, in order, with words kept apart."""
    if element is None:
        return ""
    if not len(element):
        return " ".join((element.text or "").split())
    text = str(_TEXT(element))
    return text if text.isascii() else " ".join(text.split())  # XPath knows only ASCII's spaces


def texts_at(parent: Element, *paths: str) -> list[str]:
    return [text for path in paths for each in parent.iterfind(path) if (text := text_of(each))]


def _with_blocks_apart(document: bytes) -> bytes:
    """Puts a space before each block tag, from the title on: all before it is numbers and codes."""
    start = max(0, find(document, b"<invention-title"))
    return document[:start] + _BLOCK_TAG.sub(b" <", document[start:])


def _without_unread_parts(document: bytes) -> bytes:
    """Cutting bytes is several times faster than parsing them."""
    for opening, closing in _UNREAD:
        if (start := find(document, opening)) >= 0 and (end := rfind(document, closing)) > start:
            document = document[:start] + document[end + len(closing) :]
    for opening, closing in _CITATION_LISTS:
        if (start := find(document, opening)) >= 0 and (end := find(document, closing, start)) > 0:
            stubs = b"".join(
                b"<%s/>" % tag * count(document, b"</%s>" % tag, start, end)
                for tag in (b"patcit", b"nplcit")
            )
            document = document[:start] + opening + stubs + document[end:]
    return document
