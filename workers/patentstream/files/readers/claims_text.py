"""Recognises and reads a plain text file that holds the claims of one filing."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from patentstream.errors import InvalidInputError
from patentstream.files.readers.records import RawRecord, Records
from patentstream.files.readers.text import NOT_UTF_8, has_undecoded_bytes, id_from_content
from patentstream_models.limits import MAX_EVENT_BYTES
from patentstream_models.patents.claims.numbering import CANCELLED, HEADING, LABEL, STATUS
from patentstream_models.patents.document_number import parse_document_number, publication_id

_LINES_ABOVE_CLAIMS = 15
_ARTICLE = re.compile(r"\s*An?\s")
_CLAIM_LANGUAGE = re.compile(
    r"\b(?:compris|consisting|wherein|characteri[sz]ed|claims? \d|ornamental design)", re.IGNORECASE
)


def is_claim_set(lead: Sequence[str]) -> bool:
    """A numbered list alone is not enough: a folder's notes can have one too."""
    lines = [line.strip() for line in lead if line.strip()][:_LINES_ABOVE_CLAIMS]
    if not lines:
        return False
    bodies = [line[label.end() :].lstrip() for line in lines if (label := LABEL.match(line))]
    if _CLAIM_LANGUAGE.search(" ".join(lead)):
        return bool(bodies or _ARTICLE.match(lines[0]) or any(map(HEADING.match, lines)))
    opens_as_claims = LABEL.match(lines[0]) or HEADING.match(lines[0])
    return bool(opens_as_claims and bodies) and any(
        pattern.match(bodies[0]) for pattern in (_ARTICLE, CANCELLED, STATUS)
    )


def read_claims(lines: Iterable[str], name: str) -> Records:
    text = ""
    for line in lines:
        text += line
        if len(text) > MAX_EVENT_BYTES:
            raise InvalidInputError(f"is a claim set of over {MAX_EVENT_BYTES // 2**20} MiB")
    if has_undecoded_bytes(text):
        raise InvalidInputError(NOT_UTF_8)
    stem = Path(name.removesuffix(".gz")).stem.replace(" ", "-")
    is_number = parse_document_number(stem).office is not None
    filing_id = publication_id(stem) if is_number else id_from_content(stem, text)
    yield RawRecord(name, {"id": filing_id, "claims": text})
