"""Trains a classifier of any kind, and calibrates it on the rows that were held out."""

from collections.abc import Callable

import numpy as np
import torch

from patentstream_models.classifier.features import STOP_WORDS
from patentstream_models.classifier.loading import shipped_screen
from patentstream_models.classifier.network import Uncalibrated
from patentstream_models.classifier.predict import LocalClassifier
from patentstream_models.classifier.screen import Screen
from patentstream_models.repository.store import Weights
from patentstream_models.training.classifier.corpus import Corpus
from patentstream_models.training.classifier.evaluate import results_of
from patentstream_models.training.classifier.fit_calibration import calibrate
from patentstream_models.training.classifier.scores import summary
from patentstream_models.training.common import Track, Trained


def train(
    corpus: Corpus,
    track: Track,
    fit: Callable[[Corpus, Track], Weights],
    load: Callable[[Weights], Uncalibrated],
    english: list[str] | None = None,
) -> Trained:
    """With `english`, everyday words by frequency, the screen is learned anew."""
    torch.manual_seed(0)
    screen = _screen(corpus, english) if english else shipped_screen()
    weights = fit(corpus, track)
    model = load(weights)  # rounded as it is stored, so that the calibration is that of serving
    calibration = calibrate(model, corpus.validation, corpus.climate_validation)
    weights.config |= {"calibration": calibration.model_dump(), "screen": screen.to_config()}
    classifier = LocalClassifier(weights, model)
    return Trained(weights, summary(results_of(classifier, corpus.validation, corpus.validation)))


def _screen(corpus: Corpus, english: list[str]) -> Screen:
    is_text = np.isin(corpus.kind, ["stream", "text"])
    return Screen.fit(corpus.words.where(is_text.repeat(corpus.words.sizes)), english, STOP_WORDS)
