"""A filtered view as a file, made piece by piece as the browser takes it."""

import io
import tempfile
from collections.abc import Generator, Iterable, Iterator
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from patentstream.files.writers import Format, writing
from patentstream.files.writers.sheets import RESULT_SHEETS
from patentstream_models.events.structs import AnyEvent

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

CONTENT_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_PIECE_BYTES = 2**16


class _Pipe(io.RawIOBase):
    """Cannot seek, so a ZIP writer never goes back. On disk, since a sheet can come all at once."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool

    def writable(self) -> bool:
        return True

    def write(self, data: ReadableBuffer) -> int:
        return self._spool.write(data)

    def drain(self, at_least: int = 0) -> Iterator[bytes]:
        if self._spool.tell() >= at_least:
            self._spool.seek(0)
            while piece := self._spool.read(4 * _PIECE_BYTES):
                yield piece
            self._spool.seek(0)
            self._spool.truncate()


def pieces(events: Iterable[AnyEvent], as_format: Format) -> Generator[bytes]:
    with tempfile.TemporaryFile() as spool:
        pipe = _Pipe(spool)
        # A cut cell ends in an ellipsis, which is all the warning that a download can carry.
        with writing(cast(BinaryIO, pipe), as_format, RESULT_SHEETS, lambda *_: None) as write:
            for event in events:
                write(event)
                yield from pipe.drain(_PIECE_BYTES)
        yield from pipe.drain()
