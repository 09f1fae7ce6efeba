"""`train grant-time` and `evaluate grant-time`."""

from functools import partial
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
@click.option(
    "--population",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV of median pendency. If unset, the current model's table is kept.",
)
@with_settings("models_dir")
def train(
    settings: Settings, files: tuple[str, ...], output: Path, population: Path | None
) -> None:
    """Train the grant-time model."""
    from patentstream_models import store
    from patentstream_models.classifier.serve import load_classifier
    from patentstream_models.grant_time.population import read_levels
    from patentstream_models.grant_time.train import train

    levels = (
        read_levels(population)
        if population
        else store.load("grant_time", settings.models_dir).config["levels"]
    )
    train_and_save(
        "grant_time",
        files,
        output,
        partial(train, classifier=load_classifier(settings.models_dir), levels=levels),
    )


@click.command()
@files_argument
@json_option
@plots_option
@with_settings("models_dir")
def evaluate(settings: Settings, files: tuple[str, ...], as_json: bool, plots: Path | None) -> None:
    """Score the grant-time model."""
    from patentstream_models import store
    from patentstream_models.classifier.serve import load_classifier
    from patentstream_models.grant_time.evaluate import evaluate

    tally = Tally()
    weights = store.load("grant_time", settings.models_dir)
    show(
        Report(evaluate(weights, tally.rows(files), load_classifier(settings.models_dir))),
        as_json,
        plots,
    )
    tally.finish("read")
