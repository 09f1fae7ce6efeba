"""`train claim-type` and `evaluate claim-type`."""

from functools import partial
from pathlib import Path
from typing import get_args

import click

from patentstream.cli.models.reporting import plots_option, show
from patentstream.cli.models.training import Output, output_options, train_and_save
from patentstream.cli.models.trials import claim_type_trial
from patentstream.cli.options import files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.claim_type.variants import Shares, Variant
from patentstream_models.extras import require_torch


@click.command()
@files_argument
@click.option(
    "--variant",
    type=click.Choice(get_args(Variant)),
    help="Read the claim, the title too, or also the abstract. If unset, all are tried.",
)
@click.option(
    "--shares",
    type=click.Choice(get_args(Shares)),
    help="Draw the types as often as they occur, or equally. If unset, both are tried.",
)
@with_settings("models_dir")
@output_options
def train(
    settings: Settings,
    files: tuple[str, ...],
    output: Output,
    variant: Variant | None,
    shares: Shares | None,
) -> None:
    """Train the claim model's variants, and keep the best."""
    require_torch("train", "Training")
    from patentstream_models.training.claim_type.train import train

    trainer = partial(
        train,
        variants=[variant] if variant else get_args(Variant),
        shares=[shares] if shares else get_args(Shares),
    )
    train_and_save("claim_type", files, output, trainer, claim_type_trial())


@click.command()
@files_argument
@json_option
@plots_option
@with_settings("models_dir")
def evaluate(settings: Settings, files: tuple[str, ...], as_json: bool, plots: Path | None) -> None:
    """Score the claim model.

    A row is a filing, or one labelled claim: `id`, `claim`, and either `types`, a list of those
    accepted, or `label`, which is process or product.
    """
    from patentstream_models.repository import store
    from patentstream_models.training.claim_type.evaluate import evaluate
    from patentstream_models.training.claim_type.evaluation_row import EvaluationRow

    tally = Tally()
    weights = store.load("claim_type", settings.models_dir)
    rows = (found.filing for found in tally.filings(files, EvaluationRow))
    show(evaluate(weights, rows), as_json, plots)
    tally.finish("read")
