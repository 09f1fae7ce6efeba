"""`train classifier` and `evaluate classifier`."""

from pathlib import Path
from typing import Any

import click

from patentstream.cli.models.reporting import reports, with_progress
from patentstream.cli.models.training import trains
from patentstream.cli.options import MODELS, files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream_models.extras import require_extra, require_torch
from patentstream_models.names import DEFAULT_ENCODER
from patentstream_models.repository.selection import Selection
from patentstream_models.training.report import Report
from patentstream_models.training.versions.recipe import Recipe

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_climate_option = click.option(
    "--climate-sample",
    type=click.Path(exists=True),
    help="Random patents with their Y02 tags. A fifth is held out, to calibrate and score the tag.",
)


@click.command()
@files_argument
@_climate_option
@click.option("--scheme", type=_FILE, help="Lines of a CPC symbol, a tab and its title.")
@click.option("--english", type=_FILE, help="Everyday words, one a line, the commonest first.")
@click.option(
    "--encoder", help=f"For accurate: a BERT model's name or folder.  [default: {DEFAULT_ENCODER}]"
)
@click.option("--vectors", type=_FILE, help="For bi-lstm, cnn, cnn-bilstm: fastText .bin or .vec.")
@with_settings(*MODELS)
@trains
def train(selection: Selection, climate_sample: str | None, **options: Any) -> Recipe:
    """Train a classifier: `fast`, unless --classifier names another.

    The first file should look like your stream and list the main code first.
    """
    require_torch("train", "Training")
    from patentstream_models.training.classifier.train import recipe

    name = selection.classifier or "fast"
    applies = {"encoder": name == "accurate", "vectors": name not in ("fast", "accurate")}
    for option in applies:
        if options[option] and not applies[option]:
            raise click.UsageError(f"--{option} does not apply to the classifier {name}")
    climate_rows = Tally().rows([climate_sample] if climate_sample else [])
    return recipe(selection, climate_sample=climate_rows, **options)


@click.command()
@files_argument
@_climate_option
@click.option(
    "--explained",
    type=click.IntRange(min=0),
    default=100,
    show_default=True,
    help="On how many filings to test the explanations. Each runs the model about 100 times.",
)
@with_settings(*MODELS)
@reports
def evaluate(
    selection: Selection,
    tally: Tally,
    files: tuple[str, ...],
    climate_sample: str | None,
    explained: int,
) -> Report:
    """Score a classifier against each filing's first code, and test its explanations."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.training.classifier.evaluate import add_climate, evaluate

    if climate_sample:
        require_extra("train", "--climate-sample")
    classifier, track = load_classifier(selection), with_progress("Scoring")
    report = evaluate(classifier, tally.rows(files), explained, track)
    if climate_sample:
        from patentstream_models.training.classifier.examples import held_out_of

        add_climate(report, classifier, held_out_of(tally.rows([climate_sample])), track)
    return report
