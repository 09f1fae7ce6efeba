"""Detects a file's format from its first bytes, and calls that format's reader.

The readers of XML and of tables are imported when needed, so that JSON does not wait for them.
"""

import io
import json
import re
from itertools import chain, islice

from patentstream.errors import InvalidInputError
from patentstream.files.readers.claims_text import is_claim_set, read_claims
from patentstream.files.readers.json.filings import read_json
from patentstream.files.readers.json.open_data_portal import read_portal, records_path
from patentstream.files.readers.records import Hints, Records, UnrecognisedError
from patentstream.files.readers.text import bounded_lines

_LATER_JSON_LINE = re.compile(r'[^\0]*\n\{\s*"')  # JSON Lines with a bad first line
_BRACKETED_CLAIM = re.compile(r"\[\s*(?:claims?\b|c?\d+\]\.?[ \t]*[a-z(])", re.IGNORECASE)
_MAX_NULS_IN_TEXT = 10  # a file with more is binary, such as a drawing
# A weekly file whose first block was overwritten with zeros still has its other documents.
_ZEROED_XML = re.compile(rb"\0{16,}+[^\0]*?</(?:p|claim-text|doc-number|country)>")
_OLD_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
_DOCUMENTS = {b"%PDF-": "a PDF", b"{\\rtf": "an RTF document"}
_GREEN_BOOK = re.compile(r"PATN\s*\n|HHHHHT")
_BRACKETED_TITLE = re.compile(r"\[(?!null|true|false)[^\W\d]")
_FORMATS = "USPTO or European XML, Open Data Portal JSON, Filing JSON, a table or a claim set"


def read_content(stream: io.BufferedReader, name: str, hints: Hints) -> Records:
    head = stream.peek()
    encoding: str = json.detect_encoding(head)
    opening = head.decode(encoding, errors="replace").lstrip()
    if head.startswith(_OLD_OFFICE_FILE):
        raise UnrecognisedError("is an old or locked Office file: save it as xlsx, CSV or text")
    if document := _DOCUMENTS.get(head[:5]):
        raise UnrecognisedError(f"is {document}: save its claims as plain text")
    if head[257:262] == b"ustar":
        raise InvalidInputError("is a tar archive: unpack it, and give the folder")
    if _GREEN_BOOK.match(opening):
        raise InvalidInputError(
            "is in USPTO's Green Book text format (before 2002), which is not read"
        )
    if opening.startswith("<") or _ZEROED_XML.match(head):
        from patentstream.files.readers.xml.documents import read_xml

        yield from read_xml(stream, name)
    elif _is_json(opening):
        text = io.TextIOWrapper(stream, encoding, "surrogateescape")
        path = records_path(opening)
        yield from read_json(text, name) if path is None else read_portal(text, name, path)
    elif opening.count("\0") > _MAX_NULS_IN_TEXT:
        raise UnrecognisedError(f"is not {_FORMATS}")
    elif head:
        # A byte-order mark overrides --encoding, which may be meant for another file.
        encoding = hints.encoding if hints.encoding and encoding == "utf-8" else encoding
        yield from _read_text(io.TextIOWrapper(stream, encoding, "surrogateescape"), name, hints)


def _is_json(opening: str) -> bool:
    if _BRACKETED_CLAIM.match(opening):
        return False
    if _BRACKETED_TITLE.match(opening):
        return bool(_LATER_JSON_LINE.match(opening))
    return opening.startswith(("{", "[")) or bool(_LATER_JSON_LINE.match(opening))


def _read_text(text: io.TextIOWrapper, name: str, hints: Hints) -> Records:
    from patentstream.files.readers.spreadsheets.columns import HEADER_WITHIN_ROWS, NO_HEADER
    from patentstream.files.readers.spreadsheets.delimited import find_delimiter, read_delimited

    rest = bounded_lines(text)
    lead = list(islice(rest, HEADER_WITHIN_ROWS))
    lines = chain(lead, rest)
    delimiter, known_columns = find_delimiter(lead)
    # One known column does not make a table: a claim set can start with the line "Title".
    if known_columns < 2 and is_claim_set(lead):
        yield from read_claims(lines, name)
    elif known_columns:
        yield from read_delimited(lines, delimiter, name, hints)
    elif "".join(lead).strip():
        raise UnrecognisedError(f"is not {_FORMATS}. {NO_HEADER}")
