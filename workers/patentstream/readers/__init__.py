"""Reads filings from files, recognising each format by content. A bad record costs only itself."""

from patentstream.readers.files import read_filings
from patentstream.readers.items import Found, Hints, Note

__all__ = ["Found", "Hints", "Note", "read_filings"]
