"""`submit`: files to the input topic, once or as they arrive in a folder."""

from contextlib import suppress
from pathlib import Path

import click

from patentstream.cli.options import KAFKA, optional_files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import say
from patentstream.errors import SetupError, UnavailableError
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing

_JOURNAL_NAME = ".patentstream-sent"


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
    from patentstream.kafka.topics import require_topics

    if bool(files) == bool(watch):
        raise click.UsageError("Give either FILE... or --watch FOLDER.")
    require_topics(settings, [settings.input_topic])
    tally = Tally()
    if watch:
        with suppress(KeyboardInterrupt):
            _watch(settings, watch, journal or watch / _JOURNAL_NAME, settle_seconds, tally)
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
    settings: Settings, folder: Path, journal: Path, settle_seconds: float, total: Tally
) -> None:
    from patentstream.files.watching import Journal, WatchedFolder

    try:
        watched = WatchedFolder(folder, Journal(journal, settings.input_topic), settle_seconds)
    except OSError as error:
        raise SetupError(f"Cannot write {journal}: {error.strerror}. Give --journal.") from error

    def send_file(file: Path) -> Tally | None:
        tally = Tally()
        try:
            _send(settings, (str(file),), tally)
        except (SetupError, UnavailableError) as error:
            say(f"{file} will be tried again. {error}")
            return None
        if tally.retryable_failures:
            say(f"{file} will be tried again.")
            return None
        return tally

    say(f"Watching {folder}")
    for file, tally in watched.watch(send_file):
        total.add(tally)
        say(f"{file}: {tally.summary('submitted')}")
