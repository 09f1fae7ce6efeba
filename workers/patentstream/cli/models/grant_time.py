"""`train grant-time` and `evaluate grant-time`."""

from pathlib import Path

import click

from patentstream.cli.models.reporting import reports, with_progress
from patentstream.cli.models.studies import study_is_required, study_options, with_study
from patentstream.cli.models.training import trains
from patentstream.cli.options import MODELS, files_argument, optional_files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream_models.extras import require_torch
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection
from patentstream_models.training.report import Report
from patentstream_models.training.versions.recipe import Recipe


@click.command()
@optional_files_argument
@click.option(
    "--population",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV of median pendency, by year or by sector. Repeatable. "
    "If unset, the current model's table is kept.",
)
@with_settings(*MODELS)
@trains
def train(selection: Selection, population: tuple[Path, ...]) -> Recipe:
    """Train the grant-time model. Without a FILE, only update the current model's level."""
    if click.get_current_context().params["files"]:
        require_torch("train", "Training")
        from patentstream_models.training.grant_time.train import recipe
    elif population:
        from patentstream_models.training.grant_time.update_levels import recipe
    else:
        raise click.UsageError("Give a FILE to learn from, or a --population table.")
    return recipe(selection, population=population)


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
@with_settings(*MODELS)
@reports
def evaluate(
    selection: Selection,
    tally: Tally,
    files: tuple[str, ...],
    training_files: tuple[str, ...],
    study: bool,
    backtest_year: int | None,
) -> Report:
    """Score the grant-time model."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.grant_time.predict import GrantTimer
    from patentstream_models.training.grant_time.evaluate import evaluate
    from patentstream_models.training.grant_time.examples import read_cases
    from patentstream_models.training.grant_time.sample import Sample

    required = study_is_required(study and not backtest_year, training_files)
    timer = GrantTimer(store.load("grant_time", selection.models_dir))
    classifier = load_classifier(selection)
    if backtest_year:
        require_torch("train", "--backtest")
        from patentstream_models.training.grant_time.backtest import backtest

        cases = read_cases([tally.rows([file]) for file in files], classifier)
        names = [Path(file).name for file in files]
        table = backtest(cases, names, timer.levels, backtest_year, with_progress("Training"))
        return Report({"rows_read": len(cases)}, {"backtest": table})
    sample, training = Sample(), Sample()

    def run_study() -> Report:
        from patentstream_models.studies.grant_time import study

        training.add(tally.rows(training_files))
        known = training.rows if training_files else None
        return study(timer, sample.rows, known, classifier, with_progress("Study"))

    found = evaluate(timer, sample.watching(tally.rows(files)), classifier)
    return with_study(found, run_study, required) if study else Report(found)
