"""The commands that need no server."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click

from patentstream.cli.options import MODELS, files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import print_event, write_line
from patentstream.cli.writing import WithReport, events, is_html, output_options, report, results
from patentstream.files.writers import Format, format_of
from patentstream.files.writers.sheets import FILING_SHEETS
from patentstream.schemas import EVENTS, json_schema
from patentstream.settings import Settings
from patentstream_models.columns.batching import in_batches
from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Event, Rejection
from patentstream_models.process_tuning import collection_paused, settle_for_serving


@click.command(cls=WithReport)
@files_argument
@output_options
@click.option(
    "--html",
    "as_html",
    is_flag=True,
    help="Write the dashboard's view as one self-contained page: --html report.html.",
)
@json_option
@with_settings(*MODELS)
def enrich(
    settings: Settings,
    files: tuple[str, ...],
    output: Path | None,
    as_format: Format | None,
    as_html: bool,
    as_json: bool,
) -> None:
    """Enrich filings without any server.

    Writes JSON Lines in input order, or a readable form on a terminal.
    """
    tally = Tally(prints_results=not output)
    if as_html and (as_format or (output and format_of(output))):
        raise click.UsageError("--html writes HTML, and no other format beside it.")
    writer: AbstractContextManager[Callable[[Event], object]]
    if as_html or (is_html(output) and not as_format):
        writer = report(output, files, tally)
    elif output or as_format or as_json:
        writer = events(output, as_format, files, tally)
    else:
        writer = nullcontext(lambda event: print_event(event.read()))
    with writer as write:
        for event in _enriched(files, settings, tally):
            write(event)
    tally.finish("enriched")


def _enriched(files: tuple[str, ...], settings: Settings, tally: Tally) -> Iterator[Event]:
    with collection_paused():
        from patentstream.inference.in_process import InProcessModels

        models = InProcessModels(settings.selection)
        settle_for_serving()
    for batch in in_batches(tally.filings(files, Filing), models.batch_size):
        enriched = models.enrich_filings([found.filing for found in batch])
        for found, event in zip(batch, enriched, strict=True):
            if isinstance(event, Rejection):
                tally.fail(found.place, event.reason)
            else:
                yield event


@click.command()
@files_argument
@output_options
def convert(files: tuple[str, ...], output: Path | None, as_format: Format | None) -> None:
    """Convert files to Filing JSON Lines, or to a table."""
    tally = Tally(prints_results=not output)
    settle_for_serving()
    with results(output, as_format, FILING_SHEETS, files, tally) as write:
        for row in tally.rows(files):
            write(row)
    tally.finish("converted")


@click.command()
@click.argument("event", type=click.Choice(list(EVENTS)), required=False)
def schema(event: str | None) -> None:
    """Print the JSON Schema of one event, or of all by name."""
    schemas = json_schema(event) if event else {name: json_schema(name) for name in EVENTS}
    write_line(json.dumps(schemas, indent=2).encode())
