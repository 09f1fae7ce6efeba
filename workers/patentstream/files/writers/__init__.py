"""Writes filings or enriched events as JSON Lines, CSV or xlsx."""

from patentstream.files.writers.formats import FORMATS, Format, format_of, writing

__all__ = ["FORMATS", "Format", "format_of", "writing"]
