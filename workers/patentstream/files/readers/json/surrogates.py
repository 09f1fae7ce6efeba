"""Mends halves of surrogate pairs in streamed JSON, since one of them would stop its parser."""

import re
from typing import TextIO

from patentstream_models.enrich.decoding import SURROGATE_IN_JSON
from patentstream_models.enrich.repairing import REPLACEMENT

_PAIR_CHARS = len(r"\ud83d\ude00")
_ESCAPE = re.compile(
    rb"""
    \\\\ | \\u[dD][89abAB]\w\w \\u[dD][c-fC-F]\w\w
    | (?P<half> \\u[dD][89a-fA-F]\w\w | \xed[\xa0-\xbf][\x80-\xbf] )
    """,
    re.VERBOSE,
)
_MAY_GO_ON = re.compile("[\\\\\udc80-\udcff]")


class MendedUtf8:
    """A text as a stream of UTF-8, with U+FFFD for each half of a pair."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.has_mended = False

    def read(self, size: int) -> bytes:
        parts = [self._text.read(size)]
        while _MAY_GO_ON.search(parts[-1][-_PAIR_CHARS:]):  # so that no pair is cut in two
            parts.append(self._text.read(_PAIR_CHARS))
        chunk = "".join(parts).encode(errors="surrogateescape")
        return _ESCAPE.sub(self._mend, chunk) if SURROGATE_IN_JSON.search(chunk) else chunk

    def _mend(self, escape: re.Match[bytes]) -> bytes:
        self.has_mended |= bool(escape["half"])
        return REPLACEMENT.encode() if escape["half"] else escape[0]
