"""What the readers of plain text share."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from typing import TextIO

from patentstream_models.limits import MAX_EVENT_BYTES

NOT_UTF_8 = "is not UTF-8: save it so, or name its encoding, as in --encoding windows-1252"
_UNDECODED = re.compile("[\udc80-\udcff]")


def bounded_lines(text: TextIO) -> Iterator[str]:
    """Of a line past the limit, only enough is kept for it to be refused."""
    while line := text.readline(MAX_EVENT_BYTES + 1):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(MAX_EVENT_BYTES)


def has_undecoded_bytes(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))


def id_from_content(prefix: str, content: str) -> str:
    """For a record without a number. A later event supersedes one of its id, so no two share it."""
    words = " ".join(unicodedata.normalize("NFC", content).split()).encode(errors="replace")
    return f"{prefix}-{hashlib.sha256(words).hexdigest()[:12]}"
