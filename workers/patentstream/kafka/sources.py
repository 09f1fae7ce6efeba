"""Carries a `Source` in a header, for records whose value cannot hold it.

A tombstone on the enriched topic has that of the input's tombstone. A replayed dead letter has that
of its original, so that its event cannot pass for newer than a correction that was sent since.
"""

from contextlib import suppress

from pydantic import ValidationError

from patentstream.kafka.records import Headers
from patentstream_models.events.source import Source

SOURCE_HEADER = "patentstream_source"


def source_header(source: Source) -> tuple[str, bytes]:
    return SOURCE_HEADER, source.model_dump_json().encode()


def source_in(headers: Headers) -> Source | None:
    """None if the header is absent or unreadable."""
    for name, value in headers:
        if name == SOURCE_HEADER and value:
            with suppress(ValidationError):
                return Source.model_validate_json(value)
    return None
