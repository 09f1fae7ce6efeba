"""Opens paths, unpacks archives and validates what the reader of each format finds."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, cast
from zipfile import BadZipFile, ZipFile

from patentstream.errors import InvalidInputError
from patentstream.files.readers.opening.archive_limits import (
    MAX_ARCHIVE_DEPTH,
    MAX_ARCHIVE_MEMBERS,
    ArchiveLimitError,
    CountedFile,
    UnpackingBudget,
    buffered,
)
from patentstream.files.readers.opening.read_ahead import is_worth_reading_ahead, read_ahead
from patentstream.files.readers.records import Found, Hints, Note, Records, UnrecognisedError
from patentstream_models.enrich.parsing import parse_with_warnings
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.events.ignored_fields import KNOWN_FIELDS, read_report, report
from patentstream_models.events.results import Rejection

STANDARD_INPUT = "-"
# In a folder or an archive, an unrecognised file fails only if its name has one of these endings.
# Any other is taken for a drawing or a note, and is passed over.
_FILING_SUFFIXES = (
    *(".xml", ".sgm", ".json", ".jsonl", ".ndjson", ".gz", ".zip"),
    *(".csv", ".tsv", ".xlsx", ".xls", ".ods"),
)
_ENCRYPTED_FLAG = 1
_READ_ERRORS = (OSError, EOFError, zlib.error, BadZipFile, NotImplementedError, UnicodeError)


def read_filings[F: Filing](
    paths: Iterable[str],
    kind: type[F],
    hints: Hints | None = None,
    on_read: Callable[[int], None] = lambda _: None,
    may_read_ahead: bool = False,
) -> Iterator[Found[F] | Note]:
    """Reads files, folders and "-" as a stream. `on_read` gets byte counts, to show progress.

    With `may_read_ahead`, a large file is read by a second process.
    """
    for path in paths:
        read, empty = partial(_completed_records, path, kind, hints or Hints()), True
        ahead = may_read_ahead and path != STANDARD_INPUT and is_worth_reading_ahead(path)
        keys: set[str] = set()
        for item in read_ahead(read, path, on_read) if ahead else read(on_read):
            empty &= isinstance(item, Note) and item.kind == "passed over"
            if isinstance(item, Note):
                yield item
                continue
            is_json = isinstance(item.content, bytes)  # other readers choose the keys themselves
            filing, warnings = parse_with_warnings(kind, item.content, keys if is_json else None)
            for warning in warnings:
                yield Note("warning", item.place, warning)
            if isinstance(filing, Rejection):
                yield Note("failed", item.place, filing.reason, record=item.content)
            else:
                yield Found(item.place, filing)
        # Other kinds of record, such as enriched events, have further fields by design.
        if kind in (Filing, TrainingRow) and (unknown := keys - KNOWN_FIELDS):
            names = ", ".join(name for name, _ in read_report(report(sorted(unknown), ())))
            yield Note("warning", path, f"these fields are unknown, and were ignored: {names}")
        if empty:
            yield Note("failed", path, "holds no filings", breaks_off=True)


def files_in(path: Path) -> list[Path]:
    return sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]


def is_hidden(name: str) -> bool:
    """Such as macOS's ._ files in a zip, and the lock file of an open Excel workbook."""
    return Path(name).name.startswith((".", "~$"))


def _completed_records[F: Filing](
    path: str, kind: type[F], hints: Hints, on_read: Callable[[int], None]
) -> Records:
    for item in _read_path(path, hints, on_read):
        yield item if isinstance(item, Note) else item.completed_for(kind)


def _read_path(path: str, hints: Hints, on_read: Callable[[int], None]) -> Records:
    if path == STANDARD_INPUT:
        reader = _FileReader(hints, on_read)
        yield from reader.read(lambda: sys.stdin.buffer, "standard input", named=True)
        return
    for file in files_in(Path(path)):
        named = file == Path(path)
        if any(map(is_hidden, file.relative_to(path).parts[:-1])):
            yield Note("passed over", str(file), "in a hidden folder")
            continue
        yield from _FileReader(hints, on_read).read(partial(file.open, "rb"), str(file), named)


class _FileReader:
    """Reads one file, and recursively any files that are packed inside it."""

    def __init__(self, hints: Hints, on_read: Callable[[int], None]) -> None:
        self._hints = hints
        self._budget = UnpackingBudget(on_read)

    def read(self, open_file: Callable[[], IO[Any]], name: str, named: bool) -> Records:
        """`named` is whether the user named this very file, and so expects filings in it."""
        yield from self._entry(
            lambda: io.BufferedReader(CountedFile(open_file(), self._budget.earn)), name, 0, named
        )

    def _entry(
        self, open_entry: Callable[[], IO[Any]], name: str, depth: int, named: bool = False
    ) -> Records:
        if not named and is_hidden(name):
            yield Note("passed over", name, "a hidden file")
            return
        try:
            with open_entry() as stream:
                yield from self._stream(stream, name, depth)
        except UnrecognisedError as error:
            expected = named or name.lower().endswith(_FILING_SUFFIXES)
            yield Note(
                "failed" if expected else "passed over", name, str(error), breaks_off=expected
            )
        except InvalidInputError as error:
            if depth and isinstance(error, ArchiveLimitError):
                raise  # so that it is reported once, for the outermost archive
            yield Note("failed", name, str(error), breaks_off=True)
        except _READ_ERRORS as error:
            cause = getattr(error, "strerror", None)
            reason = f"cannot be read: {cause or error}"
            yield Note("failed", name, reason, retryable=bool(cause), breaks_off=True)

    def _stream(self, raw: IO[bytes], name: str, depth: int) -> Records:
        if depth > MAX_ARCHIVE_DEPTH:
            raise ArchiveLimitError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
        stream = buffered(raw, self._budget.spend if depth else None)
        head = stream.peek()
        if head.startswith(b"\x1f\x8b"):
            yield from self._stream(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), name, depth + 1)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            # A zip's index is at its end, and seeking is cheap only in a file on disk.
            yield from self._zip(raw if not depth and raw.seekable() else stream, name, depth)
        else:
            from patentstream.files.readers.formats import read_content  # slow to import

            yield from read_content(stream, name, self._hints)

    def _zip(self, stream: IO[bytes], name: str, depth: int) -> Records:
        with ExitStack() as stack:
            if not stream.seekable():
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, copy)
                stream = copy
            try:
                archive = stack.enter_context(ZipFile(stream))
            except BadZipFile:
                raise InvalidInputError(
                    "is a zip or xlsx file that is cut off or damaged: get it again"
                ) from None
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > MAX_ARCHIVE_MEMBERS:
                raise ArchiveLimitError(f"an archive holds over {MAX_ARCHIVE_MEMBERS:,} files")
            if "xl/workbook.xml" in archive.namelist():
                from patentstream.files.readers.spreadsheets.workbook import (
                    read_workbook,  # slow to import
                )

                self._budget.spend(sum(member.file_size for member in members))
                yield from read_workbook(stream, name, self._hints)
                return
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise UnrecognisedError("is an office document: save it as xlsx, CSV or plain text")
            for member in members:
                place = f"{name}/{member.filename}"
                if member.flag_bits & _ENCRYPTED_FLAG:
                    yield Note("failed", place, "is protected by a password", breaks_off=True)
                else:
                    yield from self._entry(partial(archive.open, member), place, depth + 1)
