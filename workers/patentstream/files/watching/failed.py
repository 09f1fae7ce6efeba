"""Keeps what could not be sent where an operator can find it, mend it and send it again."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from io import BufferedIOBase, BytesIO
from pathlib import Path

from patentstream.files.readers import Note
from patentstream_models.limits import MAX_EVENT_BYTES

_ENDINGS = {b"<": ".xml", b"{": ".json"}


class FailedRecords:
    """A folder with the `records`, and a line for each in `reasons.jsonl`.

    Filings are confidential, so only its owner can open it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._records = folder / "records"
        self._prepare()
        tempfile.TemporaryFile(dir=self._records).close()  # fails now if it cannot be written

    def keep(self, file: Path, failures: Iterable[Note]) -> None:
        """All is on disk when this returns. A failure without a record keeps all of `file`."""
        self._prepare()
        copy, lines = None, []
        for failure in failures:
            if record := record_of(failure):
                ending = _ENDINGS.get(record.lstrip()[:1], ".txt")
                kept = self._store(BytesIO(record), ending)
            else:
                if not copy:
                    with file.open("rb") as whole:
                        copy = self._store(whole, "".join(file.suffixes[-2:])[-16:])
                kept = copy
            reason = {
                "time": datetime.now(UTC).isoformat(timespec="seconds"),
                "place": failure.place,
                "reason": failure.reason,
                "kept": kept.relative_to(self.folder).as_posix(),
                "whole_file": kept == copy,
            }
            lines.append(json.dumps(reason).encode() + b"\n")
        _sync_folder(self._records)
        self._add_reasons(lines)

    def _prepare(self) -> None:
        """An operator may delete the folder at any time, once its records are dealt with."""
        self.folder.mkdir(0o700, exist_ok=True)
        self._records.mkdir(0o700, exist_ok=True)

    def _store(self, content: BufferedIOBase, ending: str) -> Path:
        """The name is a hash, so that a second attempt after a crash leaves no second copy."""
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        path = self._records / (digest[:16] + ending)
        content.seek(0)
        with tempfile.NamedTemporaryFile(
            dir=self._records, prefix=".", delete_on_close=False
        ) as draft:
            shutil.copyfileobj(content, draft)
            draft.flush()
            os.fsync(draft.fileno())
            draft.close()
            Path(draft.name).replace(path)
        return path

    def _add_reasons(self, lines: list[bytes]) -> None:
        path = self.folder / "reasons.jsonl"
        path.touch(0o600)
        with path.open("a+b") as reasons:
            reasons.seek(max(0, reasons.tell() - 1))
            was_cut = reasons.read() not in (b"", b"\n")
            reasons.writelines([b"\n" * was_cut, *lines])
            reasons.flush()
            os.fsync(reasons.fileno())
        _sync_folder(self.folder)
        _sync_folder(self.folder.parent)


def record_of(failure: Note) -> bytes | None:
    """The record as a file that can be read again, if the reader has all of it."""
    if failure.record is None:
        return None
    if not isinstance(failure.record, bytes):
        return json.dumps(dict(failure.record), default=str).encode()
    # The reader of lines drops what follows the size limit.
    is_cut = len(failure.record) > MAX_EVENT_BYTES and not failure.record.endswith(b"\n")
    return None if is_cut else failure.record


def _sync_folder(folder: Path) -> None:
    """A new file's name is part of its folder, and is lost in a power cut until that is synced."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
