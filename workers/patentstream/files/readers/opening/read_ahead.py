"""Reads a large file in a second process, while this one works on what has been read.

A thread would gain little, since reading holds the GIL for most of its time.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, cast

from patentstream.files.readers.records import Note, RawRecord, Records

OnRead = Callable[[int], None]

# For a smaller file, the second process takes longer to start than it saves.
MIN_BYTES = 64 * 2**20
# The reader waits when the pipe is full. This is the most that Linux allows by default.
_PIPE_BYTES = 2**20
_COMMAND = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]


def is_worth_reading_ahead(path: str) -> bool:
    if path.startswith(("/dev/", "/proc/")):  # /dev/stdin is another file in another process
        return False
    try:
        return (os.cpu_count() or 1) > 1 and Path(path).stat().st_size >= MIN_BYTES
    except OSError:  # the reader reports it
        return False


def read_ahead(read: Callable[[OnRead], Records], name: str, on_read: OnRead) -> Records:
    """Yields what `read(on_read)` would. `read` and its records must be picklable."""
    with subprocess.Popen(
        _COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pipesize=_PIPE_BYTES,
        start_new_session=True,  # so that Ctrl-C reaches only this process
    ) as reader:
        requests, replies = cast(IO[bytes], reader.stdin), cast(IO[bytes], reader.stdout)
        try:
            with requests:
                pickle.dump(read, requests)
            while (message := pickle.load(replies)) is not None:
                if isinstance(message, int):
                    on_read(message)
                else:
                    yield message
        except BrokenPipeError, EOFError, pickle.UnpicklingError:
            reason = "cannot be read: its reader ended early"
            yield Note("failed", name, reason, retryable=True, breaks_off=True)
        finally:
            reader.kill()


def serve() -> None:
    """The second process: sends each record, each count of bytes read, and None at the end."""

    def send(message: RawRecord | Note | int | None) -> None:
        pickle.dump(message, sys.stdout.buffer)

    if hasattr(signal, "SIGPIPE"):  # end silently if the first process was killed
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for record in pickle.load(sys.stdin.buffer)(send):
        send(record)
    send(None)
