"""Trains a classifier of any kind, and calibrates it on the rows that were held out."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from patentstream_models.classifier.features import STOP_WORDS
from patentstream_models.classifier.loading import classifier_from, uncalibrated
from patentstream_models.classifier.predict import LocalClassifier
from patentstream_models.classifier.screen import Screen
from patentstream_models.events.filing import TrainingRow
from patentstream_models.extras import require_accurate
from patentstream_models.names import DEFAULT_ENCODER, ClassifierName, folder_of
from patentstream_models.networks.devices import find_device
from patentstream_models.repository import store
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.repository.store import Weights
from patentstream_models.training.classifier import fit_fast, fit_paper
from patentstream_models.training.classifier.evaluate import results_of
from patentstream_models.training.classifier.examples import Corpus, collect
from patentstream_models.training.classifier.fit_calibration import calibrate
from patentstream_models.training.classifier.scheme import read_scheme
from patentstream_models.training.classifier.scores import summary
from patentstream_models.training.common import Figures, Sources, Track, Trained
from patentstream_models.training.office_classes import subclasses_of
from patentstream_models.training.versions.recipe import Recipe


def recipe(
    selection: Selection = DEFAULTS,
    *,
    climate_sample: Iterable[TrainingRow] = (),
    scheme: Path | None = None,
    english: Path | None = None,
    encoder: str | None = None,
    vectors: Path | None = None,
) -> Recipe:
    """Without `english`, a list of everyday words, the shipped screen for odd text is kept."""
    name, device = selection.classifier or "fast", find_device(selection.device)
    encoder_dir = Path(encoder) if encoder and Path(encoder).is_dir() else selection.encoder_dir
    fit = _fit_function(name, encoder or str(encoder_dir or DEFAULT_ENCODER), vectors, device)
    titles = read_scheme(scheme) if scheme else None
    words = english.read_text("utf-8-sig", "replace").split() if english else None

    def train(sources: Sources, track: Track) -> Trained:
        corpus = collect(sources, climate_sample, titles)
        torch.manual_seed(0)
        screen = _screen(corpus, words)
        weights, rows = fit(corpus, track), corpus.validation
        # Calibrate on the weights as they are rounded for storage, which is what serving loads.
        model = uncalibrated(name, weights, encoder_dir, device)
        calibration = calibrate(model, rows, corpus.climate_validation)
        weights.config |= {"calibration": calibration.model_dump(), "screen": screen.to_config()}
        return Trained(weights, summary(results_of(LocalClassifier(weights, model), rows, rows)))

    def score(weights: Weights, rows: list[TrainingRow]) -> Figures:
        return summary(results_of(classifier_from(name, weights, encoder_dir, device), rows, rows))

    return Recipe(
        folder_of(name),
        selection.model_copy(update={"classifier": name, "encoder_dir": encoder_dir}),
        train,
        score,
        can_score=lambda row: subclasses_of(row) and (row.title or row.abstract or row.claims),
        hold_out="first file",
    )


def _fit_function(
    name: ClassifierName, encoder: str, vectors: Path | None, device: str
) -> Callable[[Corpus, Track], Weights]:
    if name == "accurate":
        require_accurate()
        from patentstream_models.classifier.accurate.pretrained import find_pretrained
        from patentstream_models.training.classifier import fit_accurate

        return partial(fit_accurate.fit, pretrained=find_pretrained(encoder), device=device)
    if name == "fast":
        return fit_fast.fit
    return partial(fit_paper.fit, architecture=name, vectors=vectors)


def _screen(corpus: Corpus, english: list[str] | None) -> Screen:
    if not english:
        return Screen(**store.load(folder_of("fast")).config["screen"])
    is_text = np.isin(corpus.kind, ["stream", "text"])
    return Screen.fit(corpus.words.where(is_text.repeat(corpus.words.sizes)), english, STOP_WORDS)
