"""Reads Filing JSON: JSON Lines, an array, or indented objects one after another."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

from patentstream.errors import InvalidInputError
from patentstream.files.readers.records import Note, RawRecord, Records
from patentstream.files.readers.text import bounded_lines
from patentstream_models.limits import MAX_EVENT_BYTES

# JSON Lines is streamed at any size. Other JSON is held in memory whole.
MAX_WHOLE_CHARS = 256 * 2**20
_NOT_SPACE = re.compile(r"\S")
_ARRAY_START = re.compile(r"\[\s*+(?P<end>\])?")
_AFTER_ITEM = re.compile(r"\s*+(?:,\s*+|(?P<end>\]))")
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
        records = list(_records(whole))
    except (ValueError, RecursionError) as error:
        if whole.lstrip().startswith("[\n") or not _OBJECT_LINE.search(whole):
            raise InvalidInputError(_why_not_json(error, len(whole))) from None
        # It is JSON Lines after all, with a bad first line.
        lines = io.StringIO(whole + text.readline(MAX_EVENT_BYTES))
        yield from _read_lines(chain(lines, bounded_lines(text)), name)
    else:
        if text.read(1):
            raise InvalidInputError(_why_not_json(None, len(whole)))
        for count, record in enumerate(records, 1):
            yield RawRecord(f"{name}, record {count}", _as_in_the_file(whole[record]))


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
            yield RawRecord(f"{name}, line {number}", _as_in_the_file(line))


def _as_in_the_file(text: str) -> bytes:
    """Bytes that were not UTF-8 come back as they were, for the parser to judge."""
    return text.encode(errors="surrogateescape")


def _records(text: str) -> Iterator[slice]:
    """Where each value is, or each item of it if it is an array."""
    decode, position = json.JSONDecoder().raw_decode, 0
    while start := _NOT_SPACE.search(text, position):
        if not (mark := _ARRAY_START.match(text, start.start())):
            yield slice(start.start(), position := decode(text, start.start())[1])
            continue
        while not mark["end"]:
            yield slice(mark.end(), position := decode(text, mark.end())[1])
            if not (mark := _AFTER_ITEM.match(text, position)):
                raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
        position = mark.end()


def _why_not_json(error: Exception | None, chars: int) -> str:
    if chars >= MAX_WHOLE_CHARS:
        return f"is one JSON text of over {MAX_WHOLE_CHARS // 2**20} MiB; save it as JSON Lines"
    return "is nested too deeply" if isinstance(error, RecursionError) else f"is not JSON: {error}"
