"""Detects that bytes are missing from a weekly file, from inside one document into a later one.

What is left is often well-formed XML, with one document's number and title and another's claims.
Some signs are proof. Others are found in intact documents too, such as a claim number that the
applicant skipped, and count only if the subject changes at the same place.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain, islice

from patentstream.files.readers.xml.byte_search import count, find, rfind
from patentstream.files.readers.xml.subject import subject_changes_at

_DESCRIPTION, _DESCRIPTION_END = b"<description ", b"</description>"
_NUMBER = re.compile(rb"<doc-number>(\w+)")
_IMAGE = b' file="US'
_IMAGE_OF = re.compile(rb' file="US(\w+)-')
_PARAGRAPH = re.compile(rb'(<p id="p-?)(\d{1,9})"')
_CLAIM_COUNT = re.compile(rb"<number-of-claims>(\d{1,9})<")
_CLAIM = b'<claim id="CLM-'
_CLAIM_ID = re.compile(re.escape(_CLAIM) + rb'([^"]*)"')
_HEADING = b'id="h-'
_USES_NUMBERS = re.compile(rb"<(?:li|br|chemistry|maths|tables)\b")
_EARLY_PARAGRAPH = b'<p id="P-'
# The id of cancelled claims is a range, such as CLM-01-18.
_NUMBER_OR_RANGE = rb'(\d{1,9})(?:-(\d{1,9}))?"'
_NUMBERED = {
    prefix: re.compile(re.escape(prefix) + _NUMBER_OR_RANGE)
    for prefix in (_CLAIM, _HEADING, _EARLY_PARAGRAPH)
}
_MAX_PLACES_COMPARED = 20


class Damage(Enum):
    IN_FRONT_PAGE = auto()
    """Even the title and the abstract may be another document's."""
    AFTER_FRONT_PAGE = auto()


def find_gap(document: bytes) -> Damage | None:
    start = find(document, _DESCRIPTION)
    front_end = start if start >= 0 else len(document)
    if _mixes_front_pages(document, front_end):
        return Damage.IN_FRONT_PAGE
    if start < 0:
        return None
    end = max(start, rfind(document, _DESCRIPTION_END))
    is_proven = (
        _is_foreign_image(document, rfind(document, _IMAGE, 0, start))
        or _is_foreign_image(document, rfind(document, _IMAGE, end))
        or _mixes_descriptions(document, start, end)
        or not _is_consecutive(document, _HEADING, start, end)
        or _lacks_or_repeats_claims(document, start, end)
    )
    if is_proven:
        return Damage.AFTER_FRONT_PAGE
    doubts = chain(
        _jumps(document, _CLAIM, end, len(document)), _claims_if_miscounted(document, start, end)
    )
    changes = any(subject_changes_at(document, at) for at in islice(doubts, _MAX_PLACES_COMPARED))
    return Damage.AFTER_FRONT_PAGE if changes else None


def _mixes_front_pages(document: bytes, end: int) -> bool:
    title = find(document, b"<invention-title", 0, end)
    if title < 0:
        return False
    has_two_titles = find(document, b"<invention-title", title + 1, end) >= 0
    return has_two_titles or _is_foreign_image(document, find(document, _IMAGE, title, end))


def _is_foreign_image(document: bytes, at: int) -> bool:
    """The USPTO names an image after its document, whose own file name and number come first."""
    image = _IMAGE_OF.match(document, at) if at >= 0 else None
    if not image or document.startswith(image[0], find(document, _IMAGE)):
        return False
    number = _NUMBER.search(document, 0, at)
    return not number or number[1].lstrip(b"0") not in image[1]


def _mixes_descriptions(document: bytes, start: int, end: int) -> bool:
    """The offices number paragraphs consecutively."""
    first = _PARAGRAPH.match(document, document.find(b'<p id="', start, end))
    if find(document, _DESCRIPTION, start + 1, first.start() if first else end) >= 0:
        return True
    if not first:
        ends_twice = find(document, _DESCRIPTION_END, start, end) >= 0
        return ends_twice or _skips_early_paragraphs(document, start, end)
    last = _PARAGRAPH.match(document, rfind(document, first[1], start, end))
    return not last or count(document, first[1], start, end) != int(last[2]) - int(first[2]) + 1


def _skips_early_paragraphs(document: bytes, start: int, end: int) -> bool:
    """In early 2005, list items and the text after a formula used up paragraph numbers too."""
    for at in _jumps(document, _EARLY_PARAGRAPH, start, end):
        previous = rfind(document, _EARLY_PARAGRAPH, start, at)
        if not _USES_NUMBERS.search(document, previous, at):
            return True
    return False


def _lacks_or_repeats_claims(document: bytes, start: int, end: int) -> bool:
    """An id is unique, even where the applicant gave two claims one number."""
    if _is_consecutive(document, _CLAIM, end, len(document)):
        return False
    ids = _CLAIM_ID.findall(document, end)
    stated = _stated_claims(document, start)
    is_short = stated is not None and len(ids) < stated and all(map(bytes.isdigit, ids))
    return is_short or len(set(ids)) < len(ids)


def _claims_if_miscounted(document: bytes, start: int, end: int) -> list[int]:
    """The places of the claims, from the last, if a grant's front page gives another count."""
    if _stated_claims(document, start) in (None, count(document, _CLAIM, end)):
        return []
    return [claim.start() for claim in _CLAIM_ID.finditer(document, end)][::-1]


def _stated_claims(document: bytes, end: int) -> int | None:
    at = find(document, b"<number-of-claims>", 0, end)
    stated = _CLAIM_COUNT.match(document, at) if at >= 0 else None
    return int(stated[1]) if stated else None


def _is_consecutive(document: bytes, prefix: bytes, start: int, end: int) -> bool:
    """Compares the first and last number with the count, which is quicker than reading them all."""
    if (at := find(document, prefix, start, end)) < 0:
        return True
    first = _NUMBERED[prefix].match(document, at)
    last = _NUMBERED[prefix].match(document, rfind(document, prefix, at, end))
    if not first or not last:
        return False
    before = max(int(first[1]), int(first[2] or 0)) - 1
    return int(last[1]) - before == count(document, prefix, at, last.end())


def _jumps(document: bytes, prefix: bytes, start: int, end: int) -> Iterator[int]:
    """The places of the elements whose number does not follow the one before."""
    if _is_consecutive(document, prefix, start, end):
        return
    expected = None
    for element in _NUMBERED[prefix].finditer(document, start, end):
        if expected not in (None, int(element[1])):
            yield element.start()
        expected = max(int(element[1]), int(element[2] or 0)) + 1
