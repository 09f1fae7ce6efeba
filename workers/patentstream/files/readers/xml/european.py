"""Reads the English parts of one publication in the EPO's full-text XML, v1.0 to v1.5.1."""

import re
from datetime import date
from typing import Any

from lxml.etree import _Element as Element

from patentstream.files.readers.document_dates import DocumentDates
from patentstream.files.readers.records import Note, RawRecord, Records
from patentstream.files.readers.xml.parsing import text_of, texts_at
from patentstream_models.patents.cpc import symbols_in

# WIPO ST.8: the F after the version's date marks the first, or main, symbol.
_MAIN_SYMBOL = re.compile(r"\d{8}[ ACS]F")


def read_european(document: Element, place: str) -> Records:
    front = document.find("SDOBI")
    if front is None or not document.get("doc-number"):
        yield Note("failed", place, "has no publication number")
        return
    dates = DocumentDates()

    def day(field: str, path: str) -> date | None:
        return dates.earliest(field, texts_at(front, path))

    kind = document.get("kind", "")
    granted = day("the grant date", "B400/B450/date") if kind.startswith("B") else None
    texts = {
        "title": _english_title(front),
        "abstract": text_of(document.find("abstract[@lang='en']")),
        "claims": _english_claims(document),
    }
    fields = {
        "id": f"{document.get('country', 'EP')}{document.get('doc-number')}{kind}",
        "application_number": text_of(front.find("B200/B210")),
        **texts,
        "filing_date": day("the filing date", "B200/B220/date"),
        "priority_date": day("a priority date", "B300/B320/date"),
        "publication_date": day("the publication date", "B100/B140/date"),
        "foreign_priority": any(code != "EP" for code in texts_at(front, "B300/B330/ctry")),
        "parent_types": [
            code
            for code, path in (("DIV", "B600/B620"), ("NST", "B800/B860"))
            if front.find(path) is not None
        ],
        "cpc": _main_first(texts_at(front, "B500/B520EP//classification-cpc/text")),
        "ipc": _main_first(
            texts_at(front, "B500/B510EP/*/text", "B500/B510/B511", "B500/B510/B512")
        ),
        **_parties(front),
        "outcome": {"status": "granted", "grant_date": granted} if granted else None,
    }
    for part in "abstract", "claims":
        if not texts[part] and text_of(document.find(part)):
            yield Note("warning", place, f"has its {part} only in another language than English")
    yield from dates.warnings(place)
    yield RawRecord(place, fields)


def _english_title(front: Element) -> str:
    """Each title follows the code of its language."""
    languages = front.iterfind("B500/B540/B541")
    return next((text_of(each.getnext()) for each in languages if text_of(each) == "en"), "")


def _english_claims(document: Element) -> list[str] | None:
    """Takes the first set, as later ones are for particular states, and numbers each claim."""
    claims = document.find("claims[@lang='en']")
    if claims is None:
        return None
    return [
        f"{claim.get('num', '').lstrip('0') or count}. {text_of(claim)}"
        for count, claim in enumerate(claims.iterfind("claim"), 1)
    ] or None


def _main_first(codes: list[str]) -> list[str] | None:
    return symbols_in(sorted(codes, key=lambda code: not _MAIN_SYMBOL.search(code)))


def _parties(front: Element) -> dict[str, Any]:
    """A grant names proprietors where the application named applicants."""
    proprietors = texts_at(front, "B700/B730/B731/snm")
    applicants = texts_at(front, "B700/B710/B711/snm") or proprietors
    return {
        "num_inventors": len(front.findall("B700/B720/B721")) or None,
        "num_applicants": len(applicants) or None,
        "first_inventor_country": text_of(front.find("B700/B720/B721[1]/adr/ctry")),
        "applicants": applicants or None,
        "assignee": proprietors[0] if proprietors else None,
    }
