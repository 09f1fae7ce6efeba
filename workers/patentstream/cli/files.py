"""The commands that need no server."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click

from patentstream.api import enrich_lazily
from patentstream.cli.options import MODELS, files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import print_event, write_line
from patentstream.cli.writing import (
    HtmlPathCommand,
    event_writer,
    html_writer,
    is_html,
    output_options,
    record_writer,
)
from patentstream.files.writers import Format, format_of
from patentstream.files.writers.sheets import FILING_SHEETS
from patentstream.schemas import EVENTS, json_schema
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Event
from patentstream_models.process_tuning import settle_for_serving


@click.command(cls=HtmlPathCommand)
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
    """Writes JSON Lines in input order, or a readable form on a terminal."""
    tally = Tally(prints_results=not output)
    if as_html and (as_format or (output and format_of(output))):
        raise click.UsageError("--html writes HTML, and no other format beside it.")
    writer: AbstractContextManager[Callable[[Event], object]]
    if as_html or (is_html(output) and not as_format):
        writer = html_writer(output, files, tally)
    elif output or as_format or as_json:
        writer = event_writer(output, as_format, files, tally)
    else:
        writer = nullcontext(lambda event: print_event(event.read()))
    with writer as write:
        for event in enrich_lazily(tally.filings(files, Filing), settings.selection, tally.fail):
            write(event)
    tally.finish("enriched")


@click.command()
@files_argument
@output_options
def convert(files: tuple[str, ...], output: Path | None, as_format: Format | None) -> None:
    tally = Tally(prints_results=not output)
    settle_for_serving()
    with record_writer(output, as_format, FILING_SHEETS, files, tally) as write:
        for row in tally.rows(files):
            write(row)
    tally.finish("converted")


@click.command()
@click.argument("event", type=click.Choice(list(EVENTS)), required=False)
def schema(event: str | None) -> None:
    schemas = json_schema(event) if event else {name: json_schema(name) for name in EVENTS}
    write_line(json.dumps(schemas, indent=2).encode())
