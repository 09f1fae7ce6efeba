"""The fields of one USPTO application, in XML v4.0 to v4.6."""

import html
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from lxml.etree import _Element as Element
from lxml.etree import _Entity

from patentstream.readers.items import Note, RawRecord
from patentstream_models.filing import read_day

_PARENT_TYPES = {
    "us-provisional-application": "PRO",
    "continuation": "CON",
    "division": "DIV",
    "continuation-in-part": "CIP",
    "continuing-reissue": "REI",
    "reissue": "REI",
    "substitution": "SUB",
}
# Every other element inside a text, such as <b> or <sub>, is part of its word.
_BLOCKS = {"p", "heading", "claim-text", "br", "li", "entry", "row", "chemistry", "maths", "tables"}
_NUMBER_PARTS = ("country", "doc-number", "kind")
_OLD_IPC = re.compile(r"([A-H]\d\d[A-Z])\s*0*(\d+)\s*/\s*(\d+)")


def read_application(application: Element, place: str) -> Iterator[RawRecord | Note]:
    front = application.find("us-bibliographic-data-application")
    if front is None or not _text(front.find("publication-reference/document-id/doc-number")):
        yield Note("failed", place, "has no publication number")
        return
    dates = _Dates(front)
    number = [_text(front.find(f"publication-reference/*/{tag}")) for tag in _NUMBER_PARTS]
    claims = application.findall("claims/claim")
    fields = {
        "id": "".join(number),
        "application_number": _text(front.find("application-reference/*/doc-number")),
        "title": _text(front.find("invention-title")),
        "abstract": _text(application.find("abstract")),
        "claims": [_text(claim) for claim in claims] or None,
        "filing_date": dates.earliest("application-reference/*/date"),
        "publication_date": dates.earliest("publication-reference/*/date"),
        "cpc": _symbols(front, "classifications-cpc/*/classification-cpc"),
        "ipc": _symbols(front, "classifications-ipcr/classification-ipcr") or _old_ipc(front),
        **_continuity(front, dates),
        **_parties(front),
        "outcome": {"claim_refs": [_marked_references(c) for c in claims]} if claims else None,
    }
    for path in dates.unreadable:
        yield Note("warning", place, f"{path} is not a date, and counts as unknown")
    yield RawRecord(place, fields)


class _Dates:
    """A bad date is noted and left out, since the rest of the document is still of use."""

    def __init__(self, front: Element) -> None:
        self._front = front
        self.unreadable: list[str] = []

    def earliest(self, *paths: str) -> date | None:
        found = []
        for path in paths:
            for text in filter(None, map(_text, self._front.iterfind(path))):
                try:
                    found.append(read_day(text))
                except ValueError:
                    self.unreadable.append(path.replace("/*", ""))
        return min(found, default=None)


def _continuity(front: Element, dates: _Dates) -> dict[str, Any]:
    related = {element.tag for element in front.iterfind("us-related-documents/*")}
    parents = {code for tag, code in _PARENT_TYPES.items() if tag in related}
    if front.find("pct-or-regional-filing-data") is not None:
        parents.add("NST")
    return {
        "parent_types": sorted(parents),
        "foreign_priority": front.find("priority-claims/priority-claim") is not None,
        "priority_date": dates.earliest(
            "priority-claims/priority-claim/date",
            "us-related-documents/us-provisional-application/document-id/date",
            "us-related-documents/*/relation/parent-doc/document-id/date",
        ),
        # The tag was renamed in 2013.
        "national_stage_date": dates.earliest(
            "pct-or-regional-filing-data/us-371c12-date/date",
            "pct-or-regional-filing-data/us-371c124-date/date",
        ),
    }


def _parties(front: Element) -> dict[str, Any]:
    """Before 2013 the tags had no "us-", and inventors were listed among the applicants."""
    applicants = front.findall("*/us-applicants/us-applicant") or front.findall(
        "parties/applicants/applicant"
    )
    inventors = front.findall("*/inventors/inventor") or [
        each for each in applicants if each.get("app-type") == "applicant-inventor"
    ]
    organisations = [_text(each.find("addressbook/orgname")) for each in applicants]
    return {
        "num_inventors": len(inventors) or None,
        "num_applicants": len(applicants) or None,
        "first_inventor_country": _country(inventors[0]) if inventors else None,
        "applicants": list(filter(None, organisations)) or None,
        "assignee": _text(front.find("assignees/assignee//orgname")),
    }


def _country(party: Element) -> str | None:
    stated = [
        _text(party.find(path)) for path in ("addressbook/address/country", "residence/country")
    ]
    return next((code for code in stated if len(code) == 2), None)  # not "omitted" or "unknown"


def _symbols(front: Element, path: str) -> list[str] | None:
    """The main code first, as in the document."""
    symbols = []
    for code in front.iterfind(path):
        part = {child.tag: (child.text or "").strip() for child in code}
        subclass = "".join(part.get(tag, "") for tag in ("section", "class", "subclass"))
        group = part.get("main-group", "").lstrip("0")
        symbols.append(f"{subclass}{group}/{part.get('subgroup', '00')}" if group else subclass)
    return list(dict.fromkeys(filter(None, symbols))) or None


def _old_ipc(front: Element) -> list[str] | None:
    """Until 2006 a code was one padded string, such as A41D001/06."""
    matches = (_OLD_IPC.match(_text(code)) for code in front.iterfind("classification-ipc/*"))
    return [f"{match[1]}{match[2]}/{match[3]}" for match in matches if match] or None


def _marked_references(claim: Element) -> list[int]:
    targets = " ".join(reference.get("idref", "") for reference in claim.iter("claim-ref"))
    return sorted({int(number) for number in re.findall(r"CLM-(\d{1,6})", targets)})


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(_pieces(element)).split())


def _pieces(element: Element) -> Iterator[str]:
    if isinstance(element, _Entity):
        # The office's DTD names characters as HTML does.
        yield html.unescape(element.text or "")
        return
    gap = " " if element.tag in _BLOCKS else ""
    yield gap + (element.text or "")
    for child in element:
        yield from _pieces(child)
        yield child.tail or ""
    yield gap
