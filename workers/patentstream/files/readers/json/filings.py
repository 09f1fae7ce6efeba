"""Reads Filing JSON: JSON Lines, an array, or indented objects one after another."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TextIO

from patentstream.errors import InvalidInputError
from patentstream.files.readers.records import Note, RawRecord, Records
from patentstream.files.readers.text import bounded_lines
from patentstream_models.limits import MAX_EVENT_BYTES

# JSON Lines is streamed at any size. Other JSON is held in memory whole.
MAX_WHOLE_CHARS = 256 * 2**20
_NOT_SPACE = re.compile(r"\S")
_OBJECT_LINE = re.compile(r"^\{.*\}[ \t]*$", re.MULTILINE)


def read_json(text: TextIO, name: str) -> Records:
    lead = [text.readline(MAX_EVENT_BYTES)]
    while lead[-1].isspace():
        lead.append(text.readline(MAX_EVENT_BYTES))
    if _is_one_object(lead[-1]):
        yield from _read_lines(chain(lead, bounded_lines(text)), name)
        return

    whole = "".join(lead) + text.read(MAX_WHOLE_CHARS)
    try:
        values = list(_values(whole))
    except (ValueError, RecursionError) as error:
        if whole.lstrip().startswith("[\n") or not _OBJECT_LINE.search(whole):
            raise InvalidInputError(_why_not_json(error, len(whole))) from None
        # It is JSON Lines after all, with a bad first line.
        lines = io.StringIO(whole + text.readline(MAX_EVENT_BYTES))
        yield from _read_lines(chain(lines, bounded_lines(text)), name)
    else:
        if text.read(1):
            raise InvalidInputError(_why_not_json(None, len(whole)))
        for count, value in enumerate(values, 1):
            yield RawRecord(f"{name}, record {count}", json.dumps(value).encode())


def _is_one_object(line: str) -> bool:
    try:
        return line.lstrip().startswith("{") and isinstance(json.loads(line), dict)
    except ValueError, RecursionError:
        return False


def _is_cut_off(line: str) -> bool:
    """Only the last line, and one past the size limit, can lack its line break."""
    is_last = not line.endswith("\n") and len(line) < MAX_EVENT_BYTES
    return is_last and line.lstrip().startswith("{") and not _is_one_object(line)


def _read_lines(lines: Iterable[str], name: str) -> Records:
    for number, line in enumerate(lines, 1):
        if _is_cut_off(line):
            reason = "is not JSON and has no line break: is the file cut off?"
            record = line.encode(errors="surrogateescape")
            yield Note("failed", f"{name}, line {number}", reason, breaks_off=True, record=record)
        elif not line.isspace():
            # Bytes that were not UTF-8 come back as they were, for the parser to refuse.
            yield RawRecord(f"{name}, line {number}", line.encode(errors="surrogateescape"))


def _values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while start := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield from value if isinstance(value, list) else [value]


def _why_not_json(error: Exception | None, chars: int) -> str:
    if chars >= MAX_WHOLE_CHARS:
        return f"is one JSON text of over {MAX_WHOLE_CHARS // 2**20} MiB; save it as JSON Lines"
    return "is nested too deeply" if isinstance(error, RecursionError) else f"is not JSON: {error}"
