"""`train classifier` and `evaluate classifier`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.models.reporting import plots_option, show
from patentstream.cli.models.training import Output, output_options, train_and_save, with_progress
from patentstream.cli.models.trials import classifier_trial
from patentstream.cli.options import MODELS, files_argument, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.extras import require_extra, require_torch
from patentstream_models.names import DEFAULT_ENCODER, ClassifierName, folder_of

if TYPE_CHECKING:
    from patentstream_models.repository.store import Weights
    from patentstream_models.training.classifier.corpus import Corpus
    from patentstream_models.training.common import Sources, Track, Trained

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
@output_options
def train(
    settings: Settings,
    files: tuple[str, ...],
    output: Output,
    climate_sample: str | None,
    scheme: Path | None,
    english: Path | None,
    encoder: str | None,
    vectors: Path | None,
) -> None:
    """Train a classifier: `fast`, unless --classifier names another.

    The first file should look like your stream and list the main code first.
    """
    require_torch("train", "Training")
    from patentstream_models.classifier.loading import uncalibrated
    from patentstream_models.networks.devices import find_device
    from patentstream_models.training.classifier.corpus import collect
    from patentstream_models.training.classifier.scheme import read_scheme
    from patentstream_models.training.classifier.train import train

    name = settings.classifier or "fast"
    for option, given, applies in (
        ("--encoder", encoder, name == "accurate"),
        ("--vectors", vectors, name not in ("fast", "accurate")),
    ):
        if given and not applies:
            raise click.UsageError(f"{option} does not apply to the classifier {name}")
    if encoder and Path(encoder).is_dir():
        settings.encoder_dir = Path(encoder)
    device = find_device(settings.device)
    fit = _fitter(name, settings, encoder, vectors)
    titles = read_scheme(scheme) if scheme else None
    words = english.read_text("utf-8-sig", "replace").split() if english else None

    def trainer(sources: "Sources", track: "Track") -> "Trained":
        corpus = collect(sources, Tally().rows([climate_sample] if climate_sample else []), titles)
        load = partial(uncalibrated, name, encoder_dir=settings.encoder_dir, device=device)
        return train(corpus, track, fit, load, words)

    train_and_save(
        folder_of(name), files, output, trainer, classifier_trial(name, settings.selection)
    )


def _fitter(
    name: ClassifierName,
    settings: Settings,
    encoder: str | None,
    vectors: Path | None,
) -> "Callable[[Corpus, Track], Weights]":
    if name == "accurate":
        require_extra("accurate", "The classifier `accurate`")
        from patentstream_models.classifier.accurate.pretrained import find_pretrained
        from patentstream_models.networks.devices import find_device
        from patentstream_models.training.classifier import fit_accurate as accurate

        source = encoder or str(settings.encoder_dir or DEFAULT_ENCODER)
        return partial(
            accurate.fit, pretrained=find_pretrained(source), device=find_device(settings.device)
        )
    if name != "fast":
        from patentstream_models.training.classifier import fit_paper as paper

        return partial(paper.fit, architecture=name, vectors=vectors)
    from patentstream_models.training.classifier import fit_fast as fast

    return fast.fit


@click.command()
@files_argument
@json_option
@plots_option
@_climate_option
@click.option(
    "--explained",
    type=click.IntRange(min=0),
    default=100,
    show_default=True,
    help="On how many filings to test the explanations. Each runs the model about 100 times.",
)
@with_settings(*MODELS)
def evaluate(
    settings: Settings,
    files: tuple[str, ...],
    as_json: bool,
    plots: Path | None,
    climate_sample: str | None,
    explained: int,
) -> None:
    """Score a classifier against each filing's first code, and test its explanations."""
    from patentstream_models.classifier.loading import load_classifier
    from patentstream_models.training.classifier.evaluate import add_climate, evaluate

    if climate_sample:
        require_extra("train", "--climate-sample")
    classifier = load_classifier(settings.selection)
    tally, track = Tally(), partial(with_progress, label="Scoring")
    report = evaluate(classifier, tally.rows(files), explained, track)
    if climate_sample:
        from patentstream_models.training.classifier.corpus import held_out_of

        add_climate(report, classifier, held_out_of(tally.rows([climate_sample])), track)
    show(report, as_json, plots)
    tally.finish("read")
