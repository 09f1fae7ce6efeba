"""Reads the files of a command, reports on standard error, and decides the exit status."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import click

from patentstream.cli.options import reading_hints
from patentstream.cli.terminal import printable
from patentstream.files.readers import Found, Note, read_filings
from patentstream.files.readers.opening.paths import STANDARD_INPUT, files_in
from patentstream_models.events.filing import Filing, TrainingRow

_BAR_FROM_BYTES = 2**18
_CLEAR_LINE = "\r\x1b[K"


class Tally:
    """Counts the filings that a command has read, passed over and failed, and shows its progress.

    Pass `prints_results` if results go to standard output, where a progress bar would garble them.
    """

    def __init__(self, prints_results: bool = False) -> None:
        self.read = 0
        self.broken_off: str | None = None
        """The first place where an input broke off, or could not be read at all."""
        self._notes: Counter[str] = Counter()
        self._shows_bar = sys.stderr.isatty() and not (prints_results and sys.stdout.isatty())

    def filings[F: Filing](self, paths: Iterable[str], kind: type[F]) -> Iterator[Found[F]]:
        paths = list(paths)
        with self._progress(paths) as advance:
            for item in read_filings(paths, kind, reading_hints(), advance, may_read_ahead=True):
                if isinstance(item, Note):
                    self.note(item)
                else:
                    self.read += 1
                    yield item

    def rows(self, paths: Iterable[str]) -> Iterator[TrainingRow]:
        return (found.filing for found in self.filings(paths, TrainingRow))

    def fail(self, place: str, reason: str) -> None:
        """Counts a filing as failed that was already counted as read."""
        self.read -= 1
        self.unreadable(place, reason)

    def unreadable(self, place: str, reason: str) -> None:
        self.note(Note("failed", place, reason))

    def pass_over(self, place: str, reason: str) -> None:
        self.note(Note("passed over", place, reason))

    def warn(self, place: str, reason: str) -> None:
        self.note(Note("warning", place, reason))

    def add(self, other: Tally) -> None:
        self.read += other.read
        self._notes += other._notes

    def summary(self, verb: str) -> str:
        passed_over, failed = self._notes["passed over"], self._notes["failed"]
        return f"{self.read:,} {verb}, {passed_over:,} passed over, {failed:,} failed"

    def finish(self, verb: str) -> None:
        click.echo(self.summary(verb), err=True)
        if self._notes["failed"]:
            raise SystemExit(1)

    def note(self, note: Note) -> None:
        self._notes[note.kind] += 1
        if note.breaks_off and not self.broken_off:
            self.broken_off = note.place
        if note.kind != "passed over":
            start = _CLEAR_LINE if self._shows_bar else ""
            click.echo(start + printable(f"{note.kind}: {note}"), err=True)

    @contextmanager
    def _progress(self, paths: list[str]) -> Iterator[Callable[[int], None]]:
        """Measures progress in bytes on disk, since no file says how many filings it holds."""
        size = _total_bytes(paths) if self._shows_bar else 0
        with click.progressbar(
            count(),
            length=size,
            label="Reading",
            item_show_func=lambda _: f"{self.read:,} filings",
            file=sys.stderr,
            hidden=size is not None and size < _BAR_FROM_BYTES,
            update_min_steps=2**16,
        ) as bar:
            yield bar.update
            bar.finish()
            bar.render_progress()


def _total_bytes(paths: list[str]) -> int | None:
    if STANDARD_INPUT in paths:
        return None
    files = (file for path in paths for file in files_in(Path(path)))
    return sum(file.stat().st_size for file in files if file.exists())
