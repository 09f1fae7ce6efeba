"""`train grant-time` and `evaluate grant-time`."""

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
from patentstream.cli.models.training import Output, output_options, train_and_save, with_progress
from patentstream.cli.models.trials import grant_time_trial
from patentstream.cli.options import (
    MODELS,
    files_argument,
    json_option,
    optional_files_argument,
    with_settings,
)
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.extras import require_torch
from patentstream_models.training.report import Report


@click.command()
@optional_files_argument
@click.option(
    "--population",
    "tables",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV of median pendency, by year or by sector. Repeatable. "
    "If unset, the current model's table is kept.",
)
@with_settings(*MODELS)
@output_options
def train(settings: Settings, files: tuple[str, ...], output: Output, tables: list[Path]) -> None:
    """Train the grant-time model. Without a FILE, only update the current model's level."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.repository import store
    from patentstream_models.training.common import Trained
    from patentstream_models.training.grant_time.population_table import updated_levels

    if not (files or tables):
        raise click.UsageError("Give a FILE to learn from, or a --population table.")
    current = store.load("grant_time", settings.models_dir)
    levels = updated_levels(current.config["levels"], tables)
    if files:
        require_torch("train", "Training")
        from patentstream_models.training.grant_time.train import train

        classifier = load_classifier(settings.selection)
        trainer = partial(train, classifier=classifier, levels=levels)
        train_and_save("grant_time", files, output, trainer, grant_time_trial(classifier))
    else:
        updated = store.Weights(current.tensors, current.config | {"levels": levels})
        train_and_save("grant_time", [], output, lambda *_: Trained(updated, {}))


@click.command()
@files_argument
@study_options
@click.option(
    "--backtest",
    "backtest_year",
    metavar="YEAR",
    type=click.IntRange(1800, 2199),
    help="Instead, train on what the files knew before YEAR and score the next four filing years.",
)
@json_option
@plots_option
@with_settings(*MODELS)
def evaluate(
    settings: Settings,
    files: tuple[str, ...],
    training_files: tuple[str, ...],
    study: bool,
    backtest_year: int | None,
    as_json: bool,
    plots: Path | None,
) -> None:
    """Score the grant-time model."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.grant_time.predict import GrantTimer
    from patentstream_models.repository import store
    from patentstream_models.training.grant_time.cases import read_cases
    from patentstream_models.training.grant_time.evaluate import evaluate
    from patentstream_models.training.grant_time.sample import Sample

    required = study_is_required(study and not backtest_year, training_files, plots)
    tally, sample, training = Tally(), Sample(), Sample()
    timer = GrantTimer(store.load("grant_time", settings.models_dir))
    classifier = load_classifier(settings.selection)

    def run_study() -> Report:
        from patentstream_models.studies.grant_time import study

        training.add(tally.rows(training_files))
        known = training.rows if training_files else None
        return study(timer, sample.rows, known, classifier, study_progress)

    if backtest_year:
        require_torch("train", "--backtest")
        from patentstream_models.training.grant_time.backtest import backtest

        cases = read_cases([tally.rows([file]) for file in files], classifier)
        names = [Path(file).name for file in files]
        table = backtest(cases, names, timer.levels, backtest_year, with_progress)
        report = Report({"rows_read": len(cases)}, {"backtest": table})
    else:
        found = evaluate(timer, sample.watching(tally.rows(files)), classifier)
        report = with_study(found, run_study, required) if study else Report(found)
    show(report, as_json, plots)
    tally.finish("read")
