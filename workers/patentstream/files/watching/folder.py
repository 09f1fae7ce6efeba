"""Watches a folder by polling, since network shares and container mounts send no notifications."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from patentstream.files.readers.opening.paths import files_in, is_hidden
from patentstream.files.watching.journal import FileState, Journal

_POLL_SECONDS = 1.0
_RETRY_SECONDS = 30.0
# What browsers, FTP clients and editors call a file until they have finished it.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", "~")


class WatchedFolder:
    def __init__(
        self,
        folder: Path,
        journal: Journal,
        settle_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._folder = folder
        self._journal = journal
        self._settle_seconds = settle_seconds
        self._clock = clock
        self._due: dict[FileState, float] = {}

    def watch[T](self, send: Callable[[Path], T | None]) -> Iterator[tuple[Path, T]]:
        while True:
            yield from self.send_new_files(send)
            time.sleep(_POLL_SECONDS)

    def send_new_files[T](self, send: Callable[[Path], T | None]) -> Iterator[tuple[Path, T]]:
        """`send` returns its result once the broker has confirmed a file, or None for a retry.

        Only then does the journal record the file, with its size and times from before it was read.
        A crash, or a file that grows meanwhile, thus causes duplicates and never a loss.
        """
        for state in self._complete():
            if result := send(self._folder / state.name):
                self._journal.add(state)
                yield self._folder / state.name, result
            else:
                self._due[state] = self._clock() + _RETRY_SECONDS

    def _complete(self) -> list[FileState]:
        now = self._clock()
        self._due = {
            state: self._due.get(state, now + self._settle_seconds)
            for state in self._states()
            if state not in self._journal
        }
        settled = [state for state, due in self._due.items() if due <= now]
        busy = _open_for_writing() if settled else set()
        complete = (each for each in settled if (self._folder / each.name).resolve() not in busy)
        # The oldest first, since a later event for an id supersedes an earlier one.
        return sorted(complete, key=lambda state: (state.modified_ns, state.name))

    def _states(self) -> Iterator[FileState]:
        self._folder.stat()  # a folder that is gone is an error, not an empty folder
        for file in files_in(self._folder):
            name = file.relative_to(self._folder)
            if any(map(is_hidden, name.parts)) or file.name.lower().endswith(_UNFINISHED):
                continue
            with suppress(FileNotFoundError):
                found = file.stat()
                if found.st_size and not file.samefile(self._journal.path):
                    yield FileState(str(name), found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _open_for_writing() -> set[Path]:
    """Tells a stalled download from a finished one, where Linux shows us who is writing."""
    if not psutil.LINUX:
        return set()
    return {
        Path(file.path)
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if file.mode != "r"
    }
