"""What the operating system can tell about a file that is being written."""

import ctypes
import os
import struct
from pathlib import Path

import psutil

# From linux/stat.h, since Python has no `statx` before 3.15.
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES = -100, 0x800, 256
_MASK_AND_BIRTH = struct.Struct("=I76xqI")


def open_for_writing() -> set[Path]:
    """Tells a stalled download from a finished one, where Linux shows us who is writing."""
    if not psutil.LINUX:
        return set()
    return {
        Path(file.path)
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if file.mode != "r"
    }


def created_ns(file: Path) -> int | None:
    """When the file was created, if its file system records that."""
    if not psutil.LINUX:
        try:
            return int(getattr(file.stat(), "st_birthtime") * 10**9)  # noqa: B009
        except OSError, AttributeError:
            return None
    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(file), 0, _STATX_BTIME, answer):
        return None
    mask, seconds, nanoseconds = _MASK_AND_BIRTH.unpack_from(answer)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME and seconds else None
