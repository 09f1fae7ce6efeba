"""Opens paths, unpacks archives and hands each stream to the reader of its format."""

import gzip
import io
import json
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from patentstream.errors import InvalidInputError
from patentstream.pipeline import F, Rejection, parse_as
from patentstream.readers.filing_json import read_json
from patentstream.readers.items import Found, Note, RawRecord
from patentstream.readers.xml_documents import read_xml

MAX_ARCHIVE_DEPTH = 4
_HEAD_BYTES = 2**16
# Inside an archive or folder, anything else that is not recognised is a drawing or the like.
_FILING_SUFFIXES = (".xml", ".json", ".jsonl", ".ndjson", ".gz", ".zip")
_LATER_JSON_LINE = re.compile(r'[^\0]*\n\{\s*"')  # text, whose first line is bad
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError)


class _UnrecognisedError(InvalidInputError):
    pass


class _AsItComes(io.RawIOBase):
    """Never waits to fill a buffer, so that all before the damage in an archive is delivered."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = cast(io.BufferedIOBase, source)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._source.readinto1(buffer)


def read_filings(paths: Iterable[str], kind: type[F]) -> Iterator[Found[F] | Note]:
    """Reads files, folders and "-" for standard input, as a stream."""
    for path in paths:
        empty = True
        for item in _read_path(path):
            empty &= isinstance(item, Note) and item.kind == "passed over"
            if isinstance(item, Note):
                yield item
            elif isinstance(filing := parse_as(kind, item.content), Rejection):
                yield Note("failed", item.place, filing.reason)
            else:
                yield Found(item.place, filing)
        if empty:
            yield Note("failed", path, "holds no filings")


def _read_path(path: str) -> Iterator[RawRecord | Note]:
    if path == "-":
        yield from _read_entry(lambda: sys.stdin.buffer, "standard input", depth=0, named=True)
    elif Path(path).is_dir():
        for file in sorted(each for each in Path(path).rglob("*") if each.is_file()):
            yield from _read_entry(partial(file.open, "rb"), str(file), depth=0, named=False)
    else:
        yield from _read_entry(partial(Path(path).open, "rb"), path, depth=0, named=True)


def _read_entry(
    open_entry: Callable[[], IO[Any]], name: str, depth: int, named: bool
) -> Iterator[RawRecord | Note]:
    """`named` is whether the user named this very file, and so expects filings in it."""
    if not named and Path(name).name.startswith("."):  # such as macOS's ._ files in a zip
        yield Note("passed over", name, "a hidden file")
        return
    try:
        with open_entry() as stream:
            yield from _read_stream(stream, name, depth)
    except _UnrecognisedError as error:
        expected = named or name.lower().endswith(_FILING_SUFFIXES)
        yield Note("failed" if expected else "passed over", name, str(error))
    except InvalidInputError as error:
        yield Note("failed", name, str(error))
    except _DAMAGE as error:
        yield Note("failed", name, f"cannot be read: {getattr(error, 'strerror', None) or error}")


def _read_stream(raw: IO[bytes], name: str, depth: int) -> Iterator[RawRecord | Note]:
    if depth > MAX_ARCHIVE_DEPTH:
        raise InvalidInputError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
    stream = io.BufferedReader(_AsItComes(raw), _HEAD_BYTES)
    head = stream.peek(_HEAD_BYTES)
    if head.startswith(b"\x1f\x8b"):
        yield from _read_stream(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), name, depth + 1)
        return
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        # A zip's index is at its end, and only a file on disk can be sought cheaply.
        yield from _read_zip(raw if raw.seekable() and not depth else stream, name, depth)
        return
    encoding = json.detect_encoding(head)
    opening = head.decode(encoding, errors="replace").lstrip()
    if opening.startswith("<"):
        yield from read_xml(stream, name)
    elif opening.startswith(("{", "[")) or _LATER_JSON_LINE.match(opening):
        yield from read_json(io.TextIOWrapper(stream, encoding, errors="surrogateescape"), name)
    elif opening.startswith(("PATN", "HHHHHT")):
        raise InvalidInputError(
            "is in USPTO's Green Book text format (before 2002), which is not read"
        )
    elif opening:
        raise _UnrecognisedError("is not Filing JSON, JSON Lines or USPTO application XML")


def _read_zip(stream: IO[bytes], name: str, depth: int) -> Iterator[RawRecord | Note]:
    with ExitStack() as stack:
        if not stream.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if "[Content_Types].xml" in archive.namelist():
            raise _UnrecognisedError("is an Office document, not JSON or USPTO application XML")
        for member in archive.infolist():
            place = f"{name}/{member.filename}"
            if member.flag_bits & 1:
                yield Note("failed", place, "is protected by a password")
            elif not member.is_dir():
                yield from _read_entry(partial(archive.open, member), place, depth + 1, named=False)
