"""Reads filings from files, recognising each format by content. A bad record costs only itself."""

from patentstream.files.readers.files import read_filings
from patentstream.files.readers.items import Found, Hints, Note

__all__ = ["Found", "Hints", "Note", "read_filings"]
