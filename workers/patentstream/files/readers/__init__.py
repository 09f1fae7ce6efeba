"""Reads filings from files. A bad record is reported, and the others are still read.

`opening` unpacks a path into byte streams, `formats` picks each stream's reader by its content, and
that reader yields the types in `records`.
"""

from patentstream.files.readers.opening.paths import read_filings
from patentstream.files.readers.records import Found, Hints, Note

__all__ = ["Found", "Hints", "Note", "read_filings"]
