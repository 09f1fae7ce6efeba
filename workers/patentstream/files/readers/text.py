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
    """Cuts an overlong line just past the size limit, so that it is refused and not held whole."""
    while line := text.readline(MAX_EVENT_BYTES + 1):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(MAX_EVENT_BYTES)


def has_undecoded_bytes(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))


def id_from_content(prefix: str, content: str) -> str:
    """An id for a record without a number. It is a hash, since events of one id are superseded."""
    words = " ".join(unicodedata.normalize("NFC", content).split()).encode(errors="replace")
    return f"{prefix}-{hashlib.sha256(words).hexdigest()[:12]}"
