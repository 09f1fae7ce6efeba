"""`submit`: files to the input topic, once or as they arrive in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.options import KAFKA, optional_files_argument, reading_hints, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import say
from patentstream.errors import SetupError
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing

if TYPE_CHECKING:
    from patentstream.files.watching import Sent

_JOURNAL_NAME = ".patentstream-sent"
_FAILED_NAME = ".patentstream-failed"


@click.command()
@optional_files_argument
@click.option(
    "--watch",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Send this folder's files, and each new one once it is complete, until SIGTERM.",
)
@click.option(
    "--settle-seconds",
    type=click.FloatRange(0),
    default=5.0,
    show_default=True,
    help="How long a watched file must stay unchanged to count as complete.",
)
@click.option(
    "--journal",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"Where --watch notes what it has sent.  [default: FOLDER/{_JOURNAL_NAME}]",
)
@click.option(
    "--failed",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help=f"Where --watch keeps what it cannot send.  [default: {_FAILED_NAME} beside the journal]",
)
@with_settings(*KAFKA)
def submit(
    settings: Settings,
    files: tuple[str, ...],
    watch: Path | None,
    settle_seconds: float,
    journal: Path | None,
    failed: Path | None,
) -> None:
    from patentstream.kafka.topics import require_topics

    if bool(files) == bool(watch):
        raise click.UsageError("Give either FILE... or --watch FOLDER.")
    require_topics(settings, [settings.input_topic])
    tally = Tally()
    if watch:
        journal = journal or watch / _JOURNAL_NAME
        failed = failed or journal.with_name(_FAILED_NAME)
        with suppress(KeyboardInterrupt):
            _watch(settings, watch, journal, failed, settle_seconds, tally)
    else:
        _send(settings, files, tally)
    tally.finish("submitted")


def _send(settings: Settings, files: tuple[str, ...], tally: Tally) -> None:
    from patentstream.kafka.sending import submit_filings

    try:
        found = tally.filings(files, Filing)
        submit_filings(settings, ((each.place, each.filing) for each in found), tally.fail)
    except KeyboardInterrupt:
        say(f"Interrupted with up to {tally.read:,} sent. Sending again is safe.")
        raise


def _watch(
    settings: Settings,
    folder: Path,
    journal_path: Path,
    failed_path: Path,
    settle_seconds: float,
    total: Tally,
) -> None:
    from patentstream.files.watching import FailedRecords, FileSender, Journal, WatchedFolder
    from patentstream.kafka.sending import submit_filings

    if folder.resolve().is_relative_to(failed_path.resolve()):
        raise click.UsageError("--failed cannot be the watched folder, or one above it.")
    with _writable(journal_path, "--journal"):
        journal = Journal(journal_path, settings.input_topic)
    with _writable(failed_path, "--failed"):
        failed = FailedRecords(failed_path)
    sender = FileSender(folder, journal, failed, partial(submit_filings, settings), reading_hints())
    watched = WatchedFolder(folder, journal, settle_seconds, say, ignored=[failed_path])
    say(f"Watching {folder}")
    for sent in watched.watch(sender.send):
        total.add(_report(sent, failed_path))


@contextmanager
def _writable(path: Path, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Give {option}.") from error


def _report(sent: Sent, failed_path: Path) -> Tally:
    tally = Tally()
    if sent.same_as:
        say(f"{sent.file}: not sent, since its content was sent before as {sent.same_as}")
        return tally
    tally.read = sent.submitted
    for note in sent.notes:
        tally.note(note)
    left_out = f", {sent.left_out:,} sent before" if sent.left_out else ""
    kept = f". What failed is kept in {failed_path}" if sent.failures else ""
    say(f"{sent.file}: {tally.summary('submitted')}{left_out}{kept}")
    return tally
