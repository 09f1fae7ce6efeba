"""`train value` and `evaluate value`."""

from functools import partial
from typing import Any

import click

from patentstream.cli.models.reporting import reports, with_progress
from patentstream.cli.models.studies import study_is_required, study_options, with_study
from patentstream.cli.models.training import trains
from patentstream.cli.options import MODELS, files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream_models.events.value import RENEWAL_LABEL
from patentstream_models.extras import require_torch
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection
from patentstream_models.training.report import Report
from patentstream_models.training.versions.recipe import Recipe
from patentstream_models.value.factors import FACTORS, PRESETS


@click.command()
@files_argument
@click.option(
    "--label",
    default=RENEWAL_LABEL,
    show_default=True,
    help="The field of `outcome` to learn: true or false, high or low, yes or no, 1 or 0.",
)
@click.option("--meaning", help="What a high label means, in words. Every event repeats it.")
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="full",
    show_default=True,
    help="`paper` is the 10-6-4 network over the ten counts alone.",
)
@click.option(
    "--without", multiple=True, type=click.Choice(FACTORS), help="Leave a factor out. Repeatable."
)
@with_settings(*MODELS)
@trains
def train(selection: Selection, **options: Any) -> Recipe:
    """Train the value model."""
    require_torch("train", "Training")
    from patentstream_models.training.value.train import recipe

    return recipe(selection, **options)


@click.command()
@files_argument
@study_options
@with_settings(*MODELS)
@reports
def evaluate(
    selection: Selection,
    tally: Tally,
    files: tuple[str, ...],
    training_files: tuple[str, ...],
    study: bool,
) -> Report:
    """Score the value model against the label that it learned."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.training.value.evaluate import evaluate
    from patentstream_models.training.value.examples import read_examples
    from patentstream_models.value.predict import Valuer

    required = study_is_required(study, training_files)
    valuer = Valuer(store.load("value", selection.models_dir))
    read = partial(read_examples, label=valuer.label, classifier=load_classifier(selection))
    examples = read([tally.rows(files)])

    def run_study() -> Report:
        from patentstream_models.studies.value import study

        training = read([tally.rows([file]) for file in training_files]) if training_files else []
        return study(valuer, examples, training, with_progress("Study"))

    found = evaluate(valuer, examples)
    return with_study(found, run_study, required) if study else Report(found)
