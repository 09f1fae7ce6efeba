"""Reads JSON from USPTO's Open Data Portal, which has bibliographic data and no full text."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from typing import Any, TextIO

import ijson

from patentstream.errors import InvalidInputError
from patentstream.files.readers.document_dates import DocumentDates
from patentstream.files.readers.json.surrogates import MendedUtf8
from patentstream.files.readers.records import Note, RawRecord, Records
from patentstream.files.readers.text import id_from_content
from patentstream_models.enrich.repairing import REPLACEMENT
from patentstream_models.events.unreadable import unreadable_warning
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


def read_portal(text: TextIO, name: str, path: str) -> Records:
    """Parses incrementally, since each of the portal's bulk files is one JSON text of gigabytes."""
    count, stream = 0, MendedUtf8(text)
    try:
        for record in ijson.items(stream, path, multiple_values=True, use_float=True):
            count += 1
            if count == 1:
                yield Note("warning", name, _NO_TEXT)
            yield from _read_record(record, f"{name}, record {count}", stream.has_mended)
    except ijson.JSONError:  # its message quotes the file
        raise InvalidInputError(f"is cut off or is not JSON after record {count}") from None


def _read_record(record: Any, place: str, may_be_mended: bool) -> Records:
    if not isinstance(record, dict) or not isinstance(record.get("applicationMetaData"), dict):
        yield Note("failed", place, "is not an application with `applicationMetaData`")
        return
    fields: Json = {"office": "US", "unreadable": []}
    warnings: list[Note] = []
    for name, read in _readers(record).items():
        dates = DocumentDates()
        try:
            fields[name] = read(dates)
            is_whole = not (may_be_mended and REPLACEMENT in str(fields[name]))
        except AttributeError, KeyError, TypeError:
            fields[name], is_whole = None, False
        bad_dates = list(dates.warnings(place))
        warnings += bad_dates
        if not is_whole and (warning := unreadable_warning(name, fields[name])):
            warnings.append(Note("warning", place, warning))
        if not is_whole or (bad_dates and fields[name] is None):
            fields["unreadable"].append(name)
    fields["id"] = fields["id"] or record.get("applicationNumberText")
    if not fields["id"]:
        fields["id"] = id_from_content("application", json.dumps(record, sort_keys=True))
        yield Note("warning", place, f"has no number, and gets the id {fields['id']}")
    yield from dict.fromkeys(warnings)
    yield RawRecord(place, fields)


def _readers(record: Json) -> dict[str, Callable[[DocumentDates], object]]:
    """Each field is read by itself, so that an odd value costs no other."""
    front = record["applicationMetaData"]
    # The portal leaves out empty lists, but a search can also ask for only some fields.
    is_whole = "lastIngestionDateTime" in record

    def day(key: str, dates: DocumentDates) -> date | None:
        return dates.earliest(key, [front.get(key)])

    def entered(dates: DocumentDates) -> date | None:
        if not front.get("nationalStageIndicator"):
            return None
        filed, effective = day("filingDate", dates), day("effectiveFilingDate", dates)
        return effective if filed and effective and effective > filed else None

    return {
        "id": lambda _: _publication_number(front),
        "kind": lambda _: _NOT_UTILITY.get(str(front.get("applicationTypeLabelName")).lower()),
        "application_number": lambda _: record.get("applicationNumberText"),
        "title": lambda _: front.get("inventionTitle"),
        "filing_date": lambda dates: day("filingDate", dates),
        "national_stage_date": entered,
        "publication_date": lambda dates: (
            day("grantDate", dates) or day("earliestPublicationDate", dates)
        ),
        "cpc": lambda _: front.get("cpcClassificationBag") or None,
        "num_inventors": lambda _: len(_bag(front, "inventorBag")) or None,
        "num_applicants": lambda _: len(_bag(front, "applicantBag")) or None,
        "first_inventor_country": lambda _: _country(_bag(front, "inventorBag")),
        "applicants": lambda _: _applicants(front) or None,
        "assignee": lambda _: _assignee(_bag(record, "assignmentBag")),
        "parent_types": lambda _: _parent_types(record) or ([] if is_whole else None),
        "foreign_priority": lambda _: (
            bool(_bag(record, "foreignPriorityBag")) or (False if is_whole else None)
        ),
        "priority_date": lambda dates: _priority_date(record, dates),
        "outcome": lambda dates: _outcome(record, day("grantDate", dates), dates),
    }


def _publication_number(front: Json) -> str:
    """The latest number, spelled as in the XML. The portal omits a patent's kind code."""
    published = re.sub(r"\W", "", front.get("earliestPublicationNumber") or "")
    if not (patent := str(front.get("patentNumber") or "")):
        return published
    kinds = {"D": "S1", "R": "E1", "P": "P3" if published else "P2"}
    return f"US{without_padding(patent)}{kinds.get(patent[0], 'B2' if published else 'B1')}"


def _applicants(front: Json) -> list[str]:
    names = _values(_bag(front, "applicantBag"), "applicantNameText")
    return names or _values([front], "firstApplicantName")


def _parent_types(record: Json) -> list[str]:
    types = set(_values(_bag(record, "parentContinuityBag"), "claimParentageTypeCode"))
    if record["applicationMetaData"].get("nationalStageIndicator"):
        types.add("NST")
    return sorted(types)


def _priority_date(record: Json, dates: DocumentDates) -> date | None:
    of_parents = _values(_bag(record, "parentContinuityBag"), "parentApplicationFilingDate")
    foreign = _values(_bag(record, "foreignPriorityBag"), "filingDate")
    return dates.earliest("a parent's filing date", of_parents + foreign)


def _outcome(record: Json, granted: date | None, dates: DocumentDates) -> Json | None:
    if granted:
        return {"status": "granted", "grant_date": granted}
    status = str(record["applicationMetaData"].get("applicationStatusDescriptionText", "")).lower()
    if "abandoned" in status:
        return {"status": "abandoned"}
    seen = dates.earliest("lastIngestionDateTime", [record.get("lastIngestionDateTime")])
    is_open = status and not re.search("patented|expired|provisional|pct|terminated", status)
    return {"status": "pending", "observed_until": seen} if seen and is_open else None


def _country(inventors: list[Json]) -> str | None:
    first = inventors[0] if inventors else {}
    places = [first, *_bag(first, "correspondenceAddressBag")]
    return next(iter(_values(places, "countryCode")), None)


def _assignee(assignments: list[Json]) -> str | None:
    """The assignee of the first transfer. The list also has security interests and licences."""
    transfers = [
        each for each in assignments if str(each.get("conveyanceText")).startswith("ASSIGNMENT")
    ]
    first = min(transfers, key=lambda each: each.get("assignmentRecordedDate") or "", default={})
    return next(iter(_values(_bag(first, "assigneeBag"), "assigneeNameText")), None)


def _bag(parent: Json, key: str) -> list[Json]:
    if not isinstance(bag := parent.get(key) or [], list):
        raise TypeError
    return bag


def _values(objects: Iterable[Json], key: str) -> list[str]:
    return [each[key] for each in objects if each.get(key)]
