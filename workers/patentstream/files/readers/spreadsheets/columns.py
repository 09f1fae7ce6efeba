"""The column names that are recognised, and the field that each fills."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from patentstream.files.readers.spreadsheets import cells
from patentstream_models.events import spellings

Read = Callable[[str], object] | None
"""Reads a column's cells. It is None for dates, whose meaning depends on the rest of the table."""

HEADER_WITHIN_ROWS = 50
NO_HEADER = (
    "A table needs a header row with names such as id, title, abstract, claims or filing date"
)

# Each entry is a field, its cell reader, and its other headings. Where two columns fill one field,
# the heading that is listed first wins.
_FIELDS: list[tuple[str, Read, str]] = [
    ("id", spellings.line, ""),
    (
        "publication_number",
        cells.first_line,
        "display key, patent number, document number, document id, patent id, patent",
    ),
    (
        "docket",
        spellings.line,
        "docket number, attorney docket number, reference, ref, case number",
    ),
    ("application_number", cells.application_number, "application id, serial number"),
    (
        "office",
        spellings.line,
        "jurisdiction, patent office, authority, publication country, filing country, "
        "country code, country",
    ),
    ("kind", spellings.line, "kind code"),
    ("document_type", spellings.line, ""),
    (
        "title",
        spellings.line,
        "invention title, patent title, title of invention, application title",
    ),
    ("abstract", spellings.line, "patent abstract, abstract text, summary"),
    ("claims", cells.claims, "claims text, claim text, claim"),
    ("num_claims", spellings.count, "number of claims, claim count, claims count"),
    (
        "filing_date",
        None,
        "filing/creation date, application date, application filing date, date filed, filed, "
        "filed on, file date, date of filing",
    ),
    ("priority_date", None, "earliest priority date, earliest priority"),
    ("national_stage_date", None, "371 date"),
    ("publication_date", None, "date published, published, date of publication"),
    ("parent_types", spellings.parent_types, ""),
    ("foreign_priority", spellings.flag, ""),
    ("prioritized", spellings.flag, "prioritised, track one"),
    ("num_inventors", spellings.count, "number of inventors, inventor count"),
    ("num_inventors", cells.people, "inventors, inventor, inventor names"),
    ("num_inventors", cells.people_between_commas, "inventor/author"),
    ("num_applicants", spellings.count, "number of applicants, applicant count"),
    ("first_inventor_country", spellings.line, ""),
    ("applicants", spellings.names, "applicant, applicant name"),
    ("assignee", cells.owner, "assignees, current assignee, assignee name, owners, owner, company"),
    (
        "cpc",
        spellings.symbols,
        "cpc classifications, cpc classification, cpc codes, cpc code, cpc class",
    ),
    (
        "ipc",
        spellings.symbols,
        "ipcr classifications, ipc classifications, ipc classification, ipc codes, ipc code, "
        "ipc class, ipcr",
    ),
    ("num_cpc_codes", spellings.count, ""),
    ("num_backward_citations", spellings.count, "cites patent count, backward citations"),
    ("num_npl_citations", spellings.count, "npl citation count"),
    ("num_forward_citations", spellings.count, "cited by patent count, forward citations"),
    ("family_size", spellings.count, "simple family size"),
    ("family_countries", spellings.countries, "simple family member jurisdictions"),
    ("metadata", spellings.json_object, ""),
    ("unreadable", spellings.names, ""),
    ("outcome.grant_date", None, "grant date, issue date, date granted, date of grant"),
    ("outcome.observed_until", None, "observed until"),
    ("outcome.renewed_8y", spellings.flag, "renewed 8y"),
    ("outcome.status", str.lower, ""),
]
_WORD = re.compile(r"[^\W_]+|#")
_REMARK = re.compile(r"\((?:s|en|english|original|[ymd./ -]+)\)")
_SHORT_FORMS = {"no": "number", "nr": "number", "num": "number", "#": "number"} | {
    "pub": "publication",
    "app": "application",
    "appl": "application",
}
_DIGITS = re.compile(r"\d{4}")
_ONE_CLAIM = re.compile(r"claim(?:text|number)?(\d{1,3})(?:text)?")
_OWN_FIELD = re.compile(r"(outcome|metadata)\.(\w.*)")


class Column(NamedTuple):
    position: int
    heading: str
    field: str
    read: Read
    one_of_many: bool = False
    """The column holds a single claim, as in "Claim 1", "Claim 2"."""


def _key(heading: str) -> str:
    """The same for "Pub. No.", "publication_number" and "PublicationNumber"."""
    words = _WORD.findall(_REMARK.sub("", heading.casefold()))
    return "".join(_SHORT_FORMS.get(word, word) for word in words)


def _known_names() -> dict[str, tuple[int, str, Read]]:
    known: dict[str, tuple[int, str, Read]] = {}
    for field, read, others in _FIELDS:
        for name in filter(None, [field, *others.split(", ")]):
            for spelling in name, name.replace("_", ""):
                known.setdefault(_key(spelling), (len(known), field, read))
    return known


_KNOWN = _known_names()


def columns_of(row: Sequence[str]) -> list[Column]:
    """The recognised columns of a header row, the preferred ones first."""
    ranked = []
    for position, heading in enumerate(row):
        if len(heading) > 100:
            continue
        if known := _KNOWN.get(key := _key(heading)):
            rank, field, read = known
            ranked.append((rank, Column(position, heading, field, read)))
        elif claim := _ONE_CLAIM.fullmatch(key):
            read = partial(cells.claim, number := int(claim[1]))
            ranked.append((len(_KNOWN) + number, Column(position, heading, "claims", read, True)))
        elif _OWN_FIELD.fullmatch(heading.lower()):
            ranked.append((len(_KNOWN), Column(position, heading, heading.lower(), str)))
    return [column for _, column in sorted(ranked, key=lambda each: each[0])]


def columns_if_header(row: Sequence[str]) -> list[Column]:
    """Stricter than `find_header`, since a filing can have cells such as "Patent" and "Filed"."""
    if any(map(_DIGITS.search, row)):
        return []
    columns = columns_of(row)
    fields = {column.field for column in columns}
    is_header = len(fields) > 1 and not fields.isdisjoint(("id", "title", "abstract", "claims"))
    return columns if is_header and 3 * len(columns) > sum(map(bool, row)) else []


def find_header(rows: Iterable[Sequence[str]]) -> tuple[int, list[Column]]:
    """The row with the most recognised names: its index and its columns, if there is one."""
    filled = [(index, columns_of(row)) for index, row in enumerate(rows) if any(row)]
    best = max(filled, key=lambda each: len(each[1]), default=(0, []))
    if len({column.field for column in best[1]}) > 1:
        return best
    is_list_of_texts = best[1] and best[1][0].field in ("title", "abstract") and best is filled[0]
    return best if is_list_of_texts else (0, [])
