"""The commands that need no server."""

import json

import click

from patentstream.cli.options import MODELS, files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import print_event, write_line
from patentstream.pipeline import Rejection, enrich_filings
from patentstream.schemas import EVENTS, json_schema
from patentstream.settings import Settings
from patentstream_models.batching import in_batches
from patentstream_models.filing import Filing, TrainingRow
from patentstream_models.garbage import settle_for_serving


@click.command()
@files_argument
@json_option
@with_settings(*MODELS)
def enrich(settings: Settings, files: tuple[str, ...], as_json: bool) -> None:
    """Enrich filings without any server.

    Writes JSON Lines in input order, or a readable form on a terminal.
    """
    from patentstream.inference.in_process import InProcessModels

    models = InProcessModels(settings.selection)
    settle_for_serving()
    tally = Tally()
    for batch in in_batches(tally.filings(files, Filing)):
        results = enrich_filings([found.filing for found in batch], models)
        for found, result in zip(batch, results, strict=True):
            if isinstance(result, Rejection):
                tally.fail(found.place, result.reason)
            elif as_json:
                write_line(result.to_json())
            else:
                print_event(result)
    tally.finish("enriched")


@click.command()
@files_argument
def convert(files: tuple[str, ...]) -> None:
    """Convert files to Filing JSON Lines."""
    tally = Tally()
    for found in tally.filings(files, TrainingRow):
        write_line(found.filing.to_json())
    tally.finish("converted")


@click.command()
@click.argument("event", type=click.Choice(list(EVENTS)), required=False)
def schema(event: str | None) -> None:
    """Print the JSON Schema of one event, or of all by name."""
    schemas = json_schema(event) if event else {name: json_schema(name) for name in EVENTS}
    write_line(json.dumps(schemas, indent=2).encode())
