"""The filing that comes in, and the enriched event or the rejection that goes out."""
