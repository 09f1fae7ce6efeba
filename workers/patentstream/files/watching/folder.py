"""Decides which file is next. None overtakes an older one, since the later event of an id wins.

It polls, since network shares and container mounts send no notifications.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from patentstream.files.readers.opening.paths import files_in, is_hidden
from patentstream.files.watching.file_system import created_ns, open_for_writing
from patentstream.files.watching.fingerprints import digest_of
from patentstream.files.watching.journal import FileState, Journal
from patentstream.files.watching.sender import FileChangedError
from patentstream_models.errors import PatentstreamError

_POLL_SECONDS = 1.0
_RETRY_SECONDS = 30.0
_REMINDER_SECONDS = 60.0
# What browsers, FTP clients and editors call a file until they have finished it.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", "~")
_STANDARD_OUTPUTS = (1, 2)


@dataclass
class _Waiting:
    state: FileState
    inode: int
    age_ns: int
    """Its place in the queue: the modification time that it came with, or when it was begun."""
    settled_at: float
    remind_at: float
    retry_at: float = 0.0
    is_written: bool = True
    held: tuple[FileState, str] | None = None
    """Its state and digest when it was last complete and had to wait."""

    @property
    def is_unfinished(self) -> bool:
        return not self.state.size or self.state.name.lower().endswith(_UNFINISHED)


class WatchedFolder:
    def __init__(
        self,
        folder: Path,
        journal: Journal,
        settle_seconds: float,
        say: Callable[[str], None],
        ignored: Iterable[Path] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._folder = folder
        self._journal = journal
        self._settle_seconds = settle_seconds
        self._say = say
        self._ignored = [folder / _name_in(folder, path) for path in (journal.path, *ignored)]
        self._clock = clock
        self._waiting: dict[str, _Waiting] = {}

    def watch[T](self, send: Callable[[FileState], T]) -> Iterator[T]:
        while True:
            yield from self.send_new_files(send)
            time.sleep(_POLL_SECONDS)

    def send_new_files[T](self, send: Callable[[FileState], T]) -> Iterator[T]:
        """`send` notes a file in the journal, or raises an error to have it tried again."""
        self._scan()
        queue = self._queue()
        for at, first in enumerate(queue):
            if not first.is_written and first.retry_at <= self._clock():
                try:
                    sent = send(first.state)
                except FileChangedError:
                    return
                except (PatentstreamError, OSError) as error:
                    first.retry_at = self._clock() + _RETRY_SECONDS
                    self._say(f"{self._folder / first.state.name} will be tried again. {error}")
                else:
                    del self._waiting[first.state.name]
                    yield sent
                    continue
            self._remind(first, len(queue) - at - 1)
            for each in queue[at:]:
                self._hold(each)
            return

    def _scan(self) -> None:
        now, earlier = self._clock(), self._waiting
        found = [(state, inode) for state, inode in self._files() if state not in self._journal]
        names = {state.name for state, _ in found}
        gone = {each.inode: each for name, each in earlier.items() if name not in names}
        self._waiting = {}
        for state, inode in found:
            waiting = earlier.get(state.name) or _renamed(gone.pop(inode, None), state)
            # A leftover that is taken up again is as new as what is now written to it.
            is_leftover = waiting and waiting.is_unfinished and not waiting.is_written
            if not waiting or (is_leftover and not waiting.state.looks_like(state)):
                settled_at, remind_at = now + self._settle_seconds, now + _REMINDER_SECONDS
                waiting = _Waiting(state, inode, state.modified_ns, settled_at, remind_at)
            elif waiting.state != state:
                has_grown = state.size > waiting.state.size
                waiting.state, waiting.inode = state, inode
                waiting.settled_at, waiting.retry_at = now + self._settle_seconds, 0.0
                if has_grown:
                    self._count_from_its_start(waiting)
            self._waiting[state.name] = waiting

    def _queue(self) -> list[_Waiting]:
        """Oldest first. An empty or unfinished file holds a place only while it is written."""
        now, waiting = self._clock(), self._waiting.values()
        # Asking who is writing is slow, and an idle leftover can stay for years.
        is_needed = any(
            each.settled_at <= now and (each.is_written or not each.is_unfinished)
            for each in waiting
        )
        busy = open_for_writing() if is_needed else set()
        for each in waiting:
            is_open = bool(busy) and (self._folder / each.state.name).resolve() in busy
            each.is_written = is_open or each.settled_at > now
            if is_open:
                self._count_from_its_start(each)
            if each.held and not each.is_written:
                self._move_back_if_rewritten(each, *each.held)
        queue = (each for each in waiting if each.is_written or not each.is_unfinished)
        return sorted(queue, key=lambda each: (each.age_ns, each.state.name))

    def _count_from_its_start(self, waiting: _Waiting) -> None:
        """A long download has a later modification time than the files that came during it."""
        name = waiting.state.name
        if not waiting.held and not self._journal.version_at(name):
            waiting.age_ns = min(waiting.age_ns, created_ns(self._folder / name) or waiting.age_ns)

    def _hold(self, waiting: _Waiting) -> None:
        if not waiting.is_written and not waiting.held:
            with suppress(OSError):
                waiting.held = waiting.state, digest_of(self._folder / waiting.state.name).whole

    def _move_back_if_rewritten(self, waiting: _Waiting, state: FileState, digest: str) -> None:
        """A file that was only touched or appended to keeps its place."""
        if state != waiting.state:
            with suppress(OSError):
                now = digest_of(self._folder / waiting.state.name, [state.size])
                if digest not in now.starts:
                    waiting.age_ns = waiting.state.modified_ns
                waiting.held = waiting.state, now.whole

    def _remind(self, first: _Waiting, behind: int) -> None:
        if first.remind_at <= self._clock():
            first.remind_at = self._clock() + _REMINDER_SECONDS
            why = "is still being written" if first.is_written else "could not be sent yet"
            others = f", and holds back {behind:,} newer. Move it away to let them go first"
            self._say(f"{self._folder / first.state.name} {why}{others if behind else ''}.")

    def _files(self) -> Iterator[tuple[FileState, int]]:
        self._folder.stat()  # a folder that is gone is an error, not an empty folder
        own_logs = list(_own_logs())
        for file in files_in(self._folder):
            name = file.relative_to(self._folder)
            if any(map(is_hidden, name.parts)) or any(map(file.is_relative_to, self._ignored)):
                continue
            with suppress(FileNotFoundError):
                found = file.stat()
                if not any(os.path.samestat(found, log) for log in own_logs):
                    yield FileState.of(str(name), found), found.st_ino


def _renamed(gone: _Waiting | None, state: FileState) -> _Waiting | None:
    """A new file can get the inode of a deleted one, so that alone does not show a renaming."""
    if gone and gone.is_unfinished and gone.is_written and gone.state.size <= state.size:
        return gone
    return gone if gone and gone.state.looks_like(state) else None


def _name_in(folder: Path, path: Path) -> str:
    """It starts with `..` if `path` is outside, and then matches none of the folder's files."""
    try:
        return os.path.relpath(path.resolve(), folder.resolve())
    except ValueError:  # another drive
        return ".."


def _own_logs() -> Iterator[os.stat_result]:
    """Our own output never ends, so in the watched folder it would hold back every file."""
    for descriptor in _STANDARD_OUTPUTS:
        with suppress(OSError):
            yield os.fstat(descriptor)
