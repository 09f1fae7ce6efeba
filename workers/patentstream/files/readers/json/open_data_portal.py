"""Reads JSON from USPTO's Open Data Portal, which has bibliographic data and no full text."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Any, TextIO

import ijson

from patentstream.errors import InvalidInputError
from patentstream.files.readers.document_dates import DocumentDates
from patentstream.files.readers.records import Note, RawRecord, Records
from patentstream.files.readers.text import id_from_content
from patentstream_models.patents.document_number import without_padding

Json = dict[str, Any]

_BAGS = ("patentFileWrapperDataBag", "patentdata")
_NOT_UTILITY = {"design": "S", "plant": "P"}
_NO_TEXT = (
    "Open Data Portal JSON has no abstract or claims. The class rests on the title alone, "
    "and there are no claim types. The application's XML has both"
)


def records_path(opening: str) -> str | None:
    """The ijson prefix of the records, or None if `opening` does not start the portal's JSON."""
    top = "item" if opening.startswith("[") else ""
    keys = set()
    with suppress(ijson.JSONError, UnicodeError):  # the opening can end in mid-token
        for path, event, value in ijson.parse(opening.encode(), buf_size=256):
            if path == top and event == "map_key":
                keys.add(value)
            elif path == top and event == "end_map":
                break
    if "id" in keys:
        return None
    if bag := next((each for each in _BAGS if each in keys), None):
        return f"{top}.{bag}.item".lstrip(".")
    return top if keys & {"applicationMetaData", "eventDataBag"} else None


class _AsUtf8:
    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode(errors="surrogateescape")


def read_portal(text: TextIO, name: str, path: str) -> Records:
    """Parses incrementally, since each of the portal's bulk files is one JSON text of gigabytes."""
    count = 0
    try:
        for record in ijson.items(_AsUtf8(text), path, multiple_values=True, use_float=True):
            count += 1
            if count == 1:
                yield Note("warning", name, _NO_TEXT)
            yield from _read_record(record, f"{name}, record {count}")
    except ijson.JSONError:  # its message quotes the file
        raise InvalidInputError(f"is cut off or is not JSON after record {count}") from None


def _read_record(record: Any, place: str) -> Records:
    dates = DocumentDates()
    try:
        fields = _fields(record, dates)
    except AttributeError, KeyError, TypeError:
        kept = json.dumps(record).encode()
        yield Note("failed", place, "is not an application with `applicationMetaData`", record=kept)
        return
    if not fields["id"]:
        fields["id"] = id_from_content("application", json.dumps(record, sort_keys=True))
        yield Note("warning", place, f"has no number, and gets the id {fields['id']}")
    yield from dates.warnings(place)
    yield RawRecord(place, fields)


def _fields(record: Json, dates: DocumentDates) -> Json:
    front = record["applicationMetaData"]

    def day(key: str) -> date | None:
        return dates.earliest(key, [front.get(key)])

    filed, granted, effective = day("filingDate"), day("grantDate"), day("effectiveFilingDate")
    inventors, applicants = front.get("inventorBag") or [], front.get("applicantBag") or []
    names = _values(applicants, "applicantNameText") or _values([front], "firstApplicantName")
    entered_later = (
        front.get("nationalStageIndicator") and filed and effective and effective > filed
    )
    return {
        "id": _publication_number(front) or record.get("applicationNumberText"),
        "office": "US",
        "kind": _NOT_UTILITY.get(str(front.get("applicationTypeLabelName")).lower()),
        "application_number": record.get("applicationNumberText"),
        "title": front.get("inventionTitle"),
        "filing_date": filed,
        "national_stage_date": effective if entered_later else None,
        "publication_date": granted or day("earliestPublicationDate"),
        "cpc": front.get("cpcClassificationBag") or None,
        "num_inventors": len(inventors) or None,
        "num_applicants": len(applicants) or None,
        "first_inventor_country": _country(inventors[0]) if inventors else None,
        "applicants": names or None,
        "assignee": _assignee(record.get("assignmentBag") or []),
        **_continuity(record, dates),
        "outcome": _outcome(record, granted, dates),
    }


def _publication_number(front: Json) -> str:
    """The latest number, spelled as in the XML. The portal omits a patent's kind code."""
    published = re.sub(r"\W", "", front.get("earliestPublicationNumber") or "")
    if not (patent := str(front.get("patentNumber") or "")):
        return published
    kinds = {"D": "S1", "R": "E1", "P": "P3" if published else "P2"}
    return f"US{without_padding(patent)}{kinds.get(patent[0], 'B2' if published else 'B1')}"


def _continuity(record: Json, dates: DocumentDates) -> Json:
    parents = record.get("parentContinuityBag") or []
    foreign = record.get("foreignPriorityBag") or []
    types = set(_values(parents, "claimParentageTypeCode"))
    if record["applicationMetaData"].get("nationalStageIndicator"):
        types.add("NST")
    # The portal leaves out empty lists, but a search can also ask for only some fields.
    is_whole = "lastIngestionDateTime" in record
    return {
        "parent_types": sorted(types) if types or is_whole else None,
        "foreign_priority": bool(foreign) if foreign or is_whole else None,
        "priority_date": dates.earliest(
            "a parent's filing date",
            _values(parents, "parentApplicationFilingDate") + _values(foreign, "filingDate"),
        ),
    }


def _outcome(record: Json, granted: date | None, dates: DocumentDates) -> Json | None:
    if granted:
        return {"status": "granted", "grant_date": granted}
    status = str(record["applicationMetaData"].get("applicationStatusDescriptionText", "")).lower()
    if "abandoned" in status:
        return {"status": "abandoned"}
    seen = dates.earliest("lastIngestionDateTime", [record.get("lastIngestionDateTime")])
    is_open = status and not re.search("patented|expired|provisional|pct|terminated", status)
    return {"status": "pending", "observed_until": seen} if seen and is_open else None


def _country(inventor: Json) -> str | None:
    places = [inventor, *(inventor.get("correspondenceAddressBag") or [])]
    return next(iter(_values(places, "countryCode")), None)


def _assignee(assignments: list[Json]) -> str | None:
    """The assignee of the first transfer. The list also has security interests and licences."""
    transfers = [
        each for each in assignments if str(each.get("conveyanceText")).startswith("ASSIGNMENT")
    ]
    first = min(transfers, key=lambda each: each.get("assignmentRecordedDate") or "", default={})
    return next(iter(_values(first.get("assigneeBag") or [], "assigneeNameText")), None)


def _values(objects: Iterable[Json], key: str) -> list[str]:
    return [each[key] for each in objects if each.get(key)]
