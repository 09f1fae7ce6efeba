"""Reads the fields of one USPTO application or grant, in XML v4.0 to v4.7."""

import re
from datetime import date
from functools import partial
from typing import Any

from lxml.etree import XPath
from lxml.etree import _Element as Element

from patentstream.files.readers.document_dates import DocumentDates
from patentstream.files.readers.records import Note, RawRecord, Records
from patentstream.files.readers.xml.parsing import text_of, texts_at
from patentstream_models.patents.cpc import SUBCLASS, symbols_in
from patentstream_models.patents.document_number import without_padding

_PARENT_TYPES = {
    "us-provisional-application": "PRO",
    "continuation": "CON",
    "division": "DIV",
    "continuation-in-part": "CIP",
    "continuing-reissue": "REI",
    "reissue": "REI",
    "substitution": "SUB",
}
_IPC_IN_COLUMNS = re.compile(rf"^({SUBCLASS}[ \d]{{2}}\d)(\d{{2,}})$")
_SYMBOL = XPath("concat(section, class, subclass, main-group, '/', subgroup)", smart_strings=False)
_CLAIM_ID = re.compile(r"CLM-(\d{1,6})")


def read_uspto(document: Element, place: str) -> Records:
    stage = str(document.tag).removeprefix("us-patent-")
    front = document.find(f"us-bibliographic-data-{stage}")
    published = None if front is None else front.find("publication-reference/document-id")
    if front is None or published is None or not text_of(published.find("doc-number")):
        yield Note("failed", place, "has no publication number")
        return
    dates = DocumentDates()
    country, number, kind = (text_of(published.find(t)) for t in ("country", "doc-number", "kind"))
    published_on = dates.earliest("the publication date", texts_at(published, "date"))
    claims = document.findall("claims/claim")
    fields = {
        "id": country + without_padding(number) + kind,
        "application_number": text_of(front.find("application-reference/*/doc-number")),
        "title": text_of(front.find("invention-title")),
        "abstract": text_of(document.find("abstract")),
        "claims": [text_of(claim) for claim in claims] or None,
        "filing_date": dates.earliest(
            "the filing date", texts_at(front, "application-reference/*/date")
        ),
        "publication_date": published_on,
        "cpc": _symbols(front, "classifications-cpc/*/classification-cpc"),
        "ipc": _symbols(front, "classifications-ipcr/classification-ipcr") or _old_ipc(front),
        **_continuity(front, dates),
        **_parties(front),
        **_citations(front),
    }
    yield from dates.warnings(place)
    yield RawRecord(place, fields, partial(_outcome, claims, stage == "grant", published_on))


def _outcome(
    claims: list[Element], is_grant: bool, published: date | None
) -> dict[str, Any] | None:
    outcome: dict[str, Any] = {"status": "granted", "grant_date": published} if is_grant else {}
    if claims:
        outcome["claim_refs"] = [_parent_claims(claim) for claim in claims]
    return outcome or None


def _continuity(front: Element, dates: DocumentDates) -> dict[str, Any]:
    related = {element.tag for element in front.iterfind("us-related-documents/*")}
    parents = {code for tag, code in _PARENT_TYPES.items() if tag in related}
    if front.find("pct-or-regional-filing-data") is not None:
        parents.add("NST")
    priorities = texts_at(
        front,
        "priority-claims/priority-claim/date",
        "us-related-documents/us-provisional-application/document-id/date",
        "us-related-documents/*/relation/parent-doc/document-id/date",
    )
    entries = texts_at(  # the tag was renamed in 2013
        front,
        "pct-or-regional-filing-data/us-371c12-date/date",
        "pct-or-regional-filing-data/us-371c124-date/date",
    )
    return {
        "parent_types": sorted(parents),
        "foreign_priority": front.find("priority-claims/priority-claim") is not None,
        "priority_date": dates.earliest("a priority date", priorities),
        "national_stage_date": dates.earliest("the national stage date", entries),
    }


def _parties(front: Element) -> dict[str, Any]:
    """Before 2013 the tags had no "us-", and inventors were listed among the applicants."""
    parties = next(front.iterchildren("us-parties", "parties"), front)
    applicants = list(parties.iter("us-applicant", "applicant"))
    inventors = parties.findall("inventors/inventor") or [
        each for each in applicants if each.get("app-type") == "applicant-inventor"
    ]
    organisations = [text_of(each.find("addressbook/orgname")) for each in applicants]
    return {
        "num_inventors": len(inventors) or None,
        "num_applicants": len(applicants) or None,
        "first_inventor_country": _country(inventors[0]) if inventors else None,
        "applicants": list(filter(None, organisations)) or None,
        "assignee": text_of(front.find("assignees/assignee//orgname")),
    }


def _citations(front: Element) -> dict[str, int]:
    """Only a grant has them. These tags too gained "us-" in 2013."""
    cited = next(front.iterchildren("us-references-cited", "references-cited"), None)
    if cited is None:
        return {}
    return {
        "num_backward_citations": sum(1 for _ in cited.iter("patcit")),
        "num_npl_citations": sum(1 for _ in cited.iter("nplcit")),
    }


def _country(party: Element) -> str | None:
    stated = texts_at(party, "addressbook/address/country", "residence/country")
    return next((code for code in stated if len(code) == 2), None)  # not "omitted" or "unknown"


def _symbols(front: Element, path: str) -> list[str] | None:
    """The main code first, as in the document."""
    return symbols_in("".join(_SYMBOL(code).split()) for code in front.iterfind(path))


def _old_ipc(front: Element) -> list[str] | None:
    """Until 2006 a code was one padded string: "A41D001/06", or "A41D  106" in early grants."""
    codes = front.iterfind("classification-ipc/*")
    return symbols_in(_IPC_IN_COLUMNS.sub(r"\1/\2", (code.text or "").strip()) for code in codes)


def _parent_claims(claim: Element) -> list[int]:
    links = " ".join([link.get("idref", "") for link in claim.iter("claim-ref")])
    return sorted(set(map(int, _CLAIM_ID.findall(links))))
