"""Sends the filings of one file that are new, and keeps those that fail."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from patentstream.errors import UnavailableError
from patentstream.files.readers import Found, Hints, Note, read_filings
from patentstream.files.watching.failed import FailedRecords
from patentstream.files.watching.fingerprints import NO_MENTION, digest_of
from patentstream.files.watching.journal import FileState, Journal
from patentstream.files.watching.news import News, mentions_in
from patentstream_models.events.filing import Filing

Submit = Callable[[Iterable[tuple[str, Filing]], Callable[[str, str], None]], None]
"""Takes filings with their places, and returns once each is confirmed or reported as refused."""


class FileChangedError(Exception):
    """The file is no longer as it was found, and has to settle again."""


@dataclass
class Sent:
    """What became of one file."""

    file: Path
    submitted: int = 0
    left_out: int = 0
    """The records that are no news, since an earlier content of the file was sent."""
    notes: list[Note] = field(default_factory=list)
    same_as: str | None = None
    """The name under which all of this content was sent before."""

    @property
    def failures(self) -> list[Note]:
        return [note for note in self.notes if note.kind == "failed"]


class FileSender:
    def __init__(
        self, folder: Path, journal: Journal, failed: FailedRecords, submit: Submit, hints: Hints
    ) -> None:
        self._folder = folder
        self._journal = journal
        self._failed = failed
        self._submit = submit
        self._hints = hints

    def send(self, state: FileState) -> Sent:
        """Raises an error if the file is to be tried again.

        The journal is written last, so a crash causes duplicates and never a loss.
        """
        file = self._folder / state.name
        try:
            inode = file.stat().st_ino
            digest = digest_of(file, self._journal.sizes())
        except FileNotFoundError:
            raise FileChangedError from None
        except PermissionError:
            # A sent file that is then locked away must not hold back the others.
            if not (locked := self._journal.version_like(state)):
                raise
            self._journal.add_copy(state, locked)
            return Sent(file, same_as=locked.state.name)
        if self._has_changed(state):
            raise FileChangedError
        if known := self._journal.sent_before(state, digest.whole):
            self._journal.add_copy(state, known)
            return Sent(file, same_as=known.state.name)
        if listed := self._name_in_earlier_release(state):
            found = mentions_in(self._read(file))
            self._journal.add_version(
                state, inode, digest.whole, None, found, is_sent=True, listed_as=listed
            )
            return Sent(file, same_as=listed)

        base = self._journal.made_from(state, inode, digest)
        before = base.mentions() if base else {}
        news = News(before, mentions_in(self._read(file)) if base else {})
        # If this attempt fails and the edit is undone, these must be sent as they were.
        if in_doubt := dict.fromkeys(news.edited, NO_MENTION):
            base = self._journal.add_version(
                state, inode, digest.whole, base, in_doubt, is_sent=False
            )
        refused: dict[str, str] = {}
        self._submit(news.among(self._read(file)), refused.__setitem__)
        notes = news.notes + self._with_records(refused, file)
        sent = Sent(file, news.count - len(refused), news.left_out, notes)
        if sent.failures:
            self._failed.keep(file, sent.failures)
        whole = "" if self._has_changed(state) else digest.whole
        self._journal.add_version(state, inode, whole, base, news.changes(), is_sent=True)
        return sent

    def _read(self, file: Path) -> Iterator[Found[Filing] | Note]:
        for item in read_filings([str(file)], Filing, self._hints, may_read_ahead=True):
            if isinstance(item, Note) and item.retryable:
                raise UnavailableError(f"It {item.reason}.")
            yield item

    def _with_records(self, refused: dict[str, str], file: Path) -> list[Note]:
        """A refusal is rare, so the file is read again rather than every filing held."""
        records = {
            item.place: item.filing.to_json() + b"\n"
            for item in (self._read(file) if refused else ())
            if isinstance(item, Found) and item.place in refused
        }
        return [Note("failed", at, why, record=records.get(at)) for at, why in refused.items()]

    def _has_changed(self, state: FileState) -> bool:
        """A file that was moved away has not changed: it is known by its digest where it is now."""
        try:
            now = FileState.of(state.name, (self._folder / state.name).stat())
        except FileNotFoundError:
            return False
        return not now.looks_like(state)

    def _name_in_earlier_release(self, state: FileState) -> str | None:
        """Such an entry has no digest, so a moved file is known by its size and time alone."""
        names = self._journal.listed_without_content(state)
        if state.name in names:
            return state.name
        # Archives and some disks round times to seconds, which many files then share.
        is_exact = state.modified_ns % 10**9 != 0
        for name in sorted(names):
            is_gone = not (self._folder / name).exists()
            if is_gone and (is_exact or Path(name).name == Path(state.name).name):
                return name
        return None
