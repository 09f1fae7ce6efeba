"""`train claim-type` and `evaluate claim-type`."""

from typing import Any, get_args

import click

from patentstream.cli.models.reporting import reports
from patentstream.cli.models.training import trains
from patentstream.cli.options import files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream_models.claim_type.types import Shares, Variant
from patentstream_models.extras import require_torch
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection
from patentstream_models.training.report import Report
from patentstream_models.training.versions.recipe import Recipe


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
@trains
def train(selection: Selection, **options: Any) -> Recipe:
    """Train the claim model's variants, and keep the best."""
    require_torch("train", "Training")
    from patentstream_models.training.claim_type.train import recipe

    return recipe(selection, **options)


@click.command()
@files_argument
@with_settings("models_dir")
@reports
def evaluate(selection: Selection, tally: Tally, files: tuple[str, ...]) -> Report:
    """Score the claim model.

    A row is a filing, or one labelled claim: `id`, `claim`, and either `types`, a list of those
    accepted, or `label`, which is process or product.
    """
    from patentstream_models.training.claim_type.evaluate import evaluate
    from patentstream_models.training.claim_type.evaluation_row import EvaluationRow

    rows = (found.filing for found in tally.filings(files, EvaluationRow))
    return evaluate(store.load("claim_type", selection.models_dir), rows)
