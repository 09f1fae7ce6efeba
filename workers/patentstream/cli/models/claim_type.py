"""`train claim-type` and `evaluate claim-type`."""

from pathlib import Path

import click

from patentstream.cli.models.reporting import plots_option, show
from patentstream.cli.models.training import output_option, train_and_save
from patentstream.cli.options import files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.report import Report


@click.command()
@files_argument
@output_option
@with_settings("models_dir")
def train(settings: Settings, files: tuple[str, ...], output: Path) -> None:
    """Train the claim model."""
    from patentstream_models.claim_type.train import train

    train_and_save("claim_type", files, output, train)


@click.command()
@files_argument
@json_option
@plots_option
@with_settings("models_dir")
def evaluate(settings: Settings, files: tuple[str, ...], as_json: bool, plots: Path | None) -> None:
    """Score the claim model."""
    from patentstream_models import store
    from patentstream_models.claim_type.evaluate import evaluate

    tally = Tally()
    weights = store.load("claim_type", settings.models_dir)
    show(Report(evaluate(weights, tally.rows(files))), as_json, plots)
    tally.finish("read")
