"""The limits that stop a zip bomb, and the streams that count bytes against them."""

import io
from collections.abc import Callable
from typing import IO, Any, cast

from patentstream.errors import InvalidInputError

MAX_ARCHIVE_DEPTH = 4
MAX_ARCHIVE_MEMBERS = 200_000
# Patent XML compresses about 10 to 1, and a run of one byte 1,000 to 1.
MAX_EXPANSION = 500
FREE_BYTES = 128 * 2**20
_BUFFER_BYTES = 2**16


class ArchiveLimitError(InvalidInputError):
    """Ends the reading of the outermost archive."""


class UnpackingBudget:
    """How many bytes a file may unpack to. Nested archives share it, so they cannot multiply it."""

    def __init__(self, on_read: Callable[[int], None]) -> None:
        self._on_read = on_read
        self._left = FREE_BYTES

    def earn(self, packed_bytes: int) -> None:
        self._left += MAX_EXPANSION * packed_bytes
        self._on_read(packed_bytes)

    def spend(self, unpacked_bytes: int) -> None:
        self._left -= unpacked_bytes
        if self._left < 0:
            raise ArchiveLimitError(
                f"unpacks to over {MAX_EXPANSION} times its size. If that is right, unpack it first"
            )


class _EagerStream(io.RawIOBase):
    """Never waits to fill a buffer, so a damaged archive is delivered right up to the damage."""

    def __init__(self, source: IO[bytes], on_read: Callable[[int], None] | None) -> None:
        self._source = cast(io.BufferedIOBase, source)
        self._on_read = on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._source.readinto1(buffer)
        if self._on_read:
            self._on_read(count)
        return count


class CountedFile(_EagerStream):
    """Unlike a stream inside an archive, it can seek, and it closes its source."""

    def seekable(self) -> bool:
        return self._source.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._source.seek(offset, whence)

    def close(self) -> None:
        self._source.close()
        super().close()


def buffered(source: IO[bytes], on_read: Callable[[int], None] | None) -> io.BufferedReader:
    return io.BufferedReader(_EagerStream(source, on_read), _BUFFER_BYTES)
