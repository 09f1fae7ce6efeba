"""Reads the files of a command, reports on standard error, and decides the exit status."""

from collections import Counter
from collections.abc import Iterable, Iterator

import click

from patentstream.cli.terminal import printable
from patentstream.pipeline import F
from patentstream.readers import Found, Note, read_filings
from patentstream_models.filing import TrainingRow


class Tally:
    def __init__(self) -> None:
        self.read = 0
        self._notes: Counter[str] = Counter()

    def filings(self, paths: Iterable[str], kind: type[F]) -> Iterator[Found[F]]:
        for item in read_filings(paths, kind):
            if isinstance(item, Note):
                self._note(item)
            else:
                self.read += 1
                yield item

    def rows(self, paths: Iterable[str]) -> Iterator[TrainingRow]:
        return (found.filing for found in self.filings(paths, TrainingRow))

    def fail(self, place: str, reason: str) -> None:
        """For a filing that was read, and failed later."""
        self.read -= 1
        self.unreadable(place, reason)

    def unreadable(self, place: str, reason: str) -> None:
        self._note(Note("failed", place, reason))

    def finish(self, verb: str) -> None:
        passed_over, failed = self._notes["passed over"], self._notes["failed"]
        click.echo(
            f"{self.read:,} {verb}, {passed_over:,} passed over, {failed:,} failed", err=True
        )
        if failed:
            raise SystemExit(1)

    def _note(self, note: Note) -> None:
        self._notes[note.kind] += 1
        if note.kind != "passed over":
            click.echo(printable(f"{note.kind}: {note}"), err=True)
