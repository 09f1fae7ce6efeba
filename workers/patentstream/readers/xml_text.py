"""The text of XML elements, as a reader of the printed document sees it."""

import html

from lxml import etree
from lxml.etree import _Element as Element

# Every other element inside a text, such as <b> or <sub>, is part of its word.
_BLOCKS = ("p", "heading", "claim-text", "br", "li", "entry", "row", "chemistry", "maths", "tables")


def spell_out_entities(document: Element) -> None:
    """The offices' DTDs name characters as HTML does. Any other entity stays as it is written."""
    for entity in document.iter(etree.Entity):
        entity.tail = html.unescape(entity.text or "") + (entity.tail or "")
    etree.strip_elements(document, etree.Entity, with_tail=False)


def text_of(element: Element | None) -> str:
    """All the text inside, in order, with words kept apart. Call `spell_out_entities` first."""
    if element is None:
        return ""
    if not len(element):
        return " ".join((element.text or "").split())
    for block in element.iterdescendants(_BLOCKS):
        block.text = " " + (block.text or "")
        block.tail = " " + (block.tail or "")
    return " ".join(etree.tostring(element, encoding=str, method="text", with_tail=False).split())


def texts_at(parent: Element, *paths: str) -> list[str]:
    return [text for path in paths for each in parent.iterfind(path) if (text := text_of(each))]
