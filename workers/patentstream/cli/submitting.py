"""`submit`: files to the input topic, once or as they arrive in a folder."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from patentstream.cli.options import KAFKA, optional_files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import printable
from patentstream.errors import SetupError, UnavailableError
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing

_JOURNAL_NAME = ".patentstream-sent"
_POLL_SECONDS = 1.0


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
@with_settings(*KAFKA)
def submit(
    settings: Settings,
    files: tuple[str, ...],
    watch: Path | None,
    settle_seconds: float,
    journal: Path | None,
) -> None:
    """Send filings to the input topic."""
    from patentstream.kafka import connection
    from patentstream.kafka.topics import require_topics

    if bool(files) == bool(watch):
        raise click.UsageError("Give either FILE... or --watch FOLDER.")
    require_topics(settings, [settings.input_topic])
    tally = Tally()
    if watch:
        with suppress(KeyboardInterrupt):
            _watch(settings, watch, journal or watch / _JOURNAL_NAME, settle_seconds, tally)
    else:
        with connection.producer(settings) as producer:
            _send(producer, settings.input_topic, files, tally)
    tally.finish("submitted")


def _send(producer: Any, topic: str, files: tuple[str, ...], tally: Tally) -> None:
    """Returns once the broker has confirmed every filing."""
    from patentstream.kafka.sending import Sender, filing_message

    sender = Sender(producer, tally.fail)
    try:
        for found in tally.filings(files, Filing):
            sender.send(found.place, filing_message(topic, found.filing))
        sender.flush()
    except KeyboardInterrupt:
        _say(f"Interrupted with up to {tally.read:,} sent. Sending again is safe.")
        raise


def _watch(
    settings: Settings, folder: Path, journal: Path, settle_seconds: float, total: Tally
) -> None:
    from patentstream.files.watching import Journal, WatchedFolder
    from patentstream.kafka import connection

    try:
        watched = WatchedFolder(folder, Journal(journal, settings.input_topic), settle_seconds)
    except OSError as error:
        raise SetupError(f"Cannot write {journal}: {error.strerror}. Give --journal.") from error

    def send_file(file: Path) -> Tally | None:
        tally = Tally()
        try:
            # A producer for each file, so that nothing of a failed attempt stays queued.
            with connection.producer(settings) as producer:
                _send(producer, settings.input_topic, (str(file),), tally)
        except (SetupError, UnavailableError) as error:
            _say(f"{file} will be tried again. {error}")
            return None
        if tally.worth_retrying:
            _say(f"{file} will be tried again.")
            return None
        return tally

    _say(f"Watching {folder}")
    while True:
        for file, tally in watched.send_new_files(send_file):
            total.add(tally)
            _say(f"{file}: {tally.summary('submitted')}")
        time.sleep(_POLL_SECONDS)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)
