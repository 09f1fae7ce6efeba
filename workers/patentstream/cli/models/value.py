"""`train value` and `evaluate value`."""

from functools import partial
from pathlib import Path

import click

from patentstream.cli.models.reporting import plots_option, show
from patentstream.cli.models.studies import (
    study_is_required,
    study_options,
    study_progress,
    with_study,
)
from patentstream.cli.models.training import Output, output_options, train_and_save
from patentstream.cli.models.trials import value_trial
from patentstream.cli.options import MODELS, files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.events.value import RENEWAL_LABEL
from patentstream_models.extras import require_torch
from patentstream_models.training.report import Report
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
@output_options
def train(
    settings: Settings,
    files: tuple[str, ...],
    output: Output,
    label: str,
    meaning: str | None,
    preset: str,
    without: tuple[str, ...],
) -> None:
    """Train the value model."""
    require_torch("train", "Training")
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.training.value.train import train
    from patentstream_models.value.label import Label

    classifier, learned = load_classifier(settings.selection), Label.named(label, meaning)
    trainer = partial(
        train, classifier=classifier, label=learned, preset=PRESETS[preset].without(without)
    )
    train_and_save("value", files, output, trainer, value_trial(learned, classifier))


@click.command()
@files_argument
@study_options
@json_option
@plots_option
@with_settings(*MODELS)
def evaluate(
    settings: Settings,
    files: tuple[str, ...],
    training_files: tuple[str, ...],
    study: bool,
    as_json: bool,
    plots: Path | None,
) -> None:
    """Score the value model against the label that it learned."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.repository import store
    from patentstream_models.training.value.evaluate import figures
    from patentstream_models.training.value.examples import read_examples
    from patentstream_models.value.predict import Valuer

    required = study_is_required(study, training_files, plots)
    tally = Tally()
    valuer = Valuer(store.load("value", settings.models_dir))
    read = partial(
        read_examples, label=valuer.label, classifier=load_classifier(settings.selection)
    )
    examples = read([tally.rows(files)])

    def run_study() -> Report:
        from patentstream_models.studies.value import study

        training = read([tally.rows([file]) for file in training_files]) if training_files else []
        return study(valuer, examples, training, study_progress)

    found = figures(valuer, examples)
    show(with_study(found, run_study, required) if study else Report(found), as_json, plots)
    tally.finish("read")
