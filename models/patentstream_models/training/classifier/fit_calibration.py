"""Fits temperature scaling, the conformal prediction set and the climate tag's Platt scaling."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from patentstream_models.classifier.calibration import Calibration, PlattScaling, TemperatureScaling
from patentstream_models.classifier.features import read
from patentstream_models.classifier.network import CLIMATE, Uncalibrated
from patentstream_models.events.filing import FilingText, TrainingRow
from patentstream_models.training.common import MIN_VALIDATION_ROWS, require_rows
from patentstream_models.training.office_classes import has_climate_tag, subclasses_of
from patentstream_models.training.optimisers import minimise

SET_COVERAGE = 0.9
_MIN_TAGGED_ROWS = 5


def calibrate(
    model: Uncalibrated,
    validation: Sequence[TrainingRow],
    climate_validation: Sequence[TrainingRow],
) -> Calibration:
    truth = main_columns(model.labels, validation)
    usual = _scaling(logits_of(model, validation)[:, :-1], truth)
    titled = [at for at, row in enumerate(validation) if row.title]
    short = usual
    if (truth[titled] >= 0).sum() >= MIN_VALIDATION_ROWS:
        titles = [FilingText(title=validation[at].title) for at in titled]
        short = _scaling(logits_of(model, titles)[:, :-1], truth[titled])
    return Calibration(usual=usual, short=short, climate=_climate(model, climate_validation))


def logits_of(model: Uncalibrated, rows: Sequence[FilingText]) -> Tensor:
    return torch.from_numpy(model.logits(read(rows)))


def main_columns(labels: list[str], rows: Sequence[TrainingRow]) -> Tensor:
    """Where each row's main subclass is among the labels, or -1."""
    column = {label: at for at, label in enumerate(labels)}
    return torch.tensor([column.get(subclasses_of(row)[0], -1) for row in rows])


def conformal_threshold(true_probability: Tensor) -> float:
    """Split conformal prediction: the probability that 90% of new rows' true classes reach."""
    misses_allowed = int((len(true_probability) + 1) * (1 - SET_COVERAGE) + 1e-9) - 1
    return float(true_probability.sort().values[max(0, misses_allowed)])


def _scaling(logits: Tensor, truth: Tensor) -> TemperatureScaling:
    require_rows(truth[truth >= 0], "held-out rows of a subclass that was trained")
    best = logits.argmax(1, keepdim=True)
    is_right = (best[:, 0] == truth).float()

    # Calibrate the top label only. The usual loss over all classes is dominated by rare gross
    # errors, and overstates the best class.
    def loss(log_scale: Tensor) -> Tensor:
        scaled = logits * log_scale.exp()
        log_odds = scaled.amax(1) - scaled.scatter(1, best, -1e4).logsumexp(1)
        return functional.binary_cross_entropy_with_logits(log_odds, is_right, reduction="sum")

    [log_scale] = minimise(loss, [0.0])
    scale = float(torch.tensor(log_scale).exp())
    true_probability = (logits * scale).softmax(1)[torch.arange(len(truth)), truth]
    # An untrained subclass is a miss at any threshold, so it must not drive the threshold to 0.
    reachable = true_probability[truth >= 0].min()
    threshold = conformal_threshold(true_probability.where(truth >= 0, reachable))
    return TemperatureScaling(scale=scale, set_threshold=threshold)


def _climate(model: Uncalibrated, rows: Sequence[TrainingRow]) -> PlattScaling | None:
    if not rows:
        return None
    tagged = torch.tensor([bool(has_climate_tag(row)) for row in rows])
    for kind, found in ("with", tagged[tagged]), ("without", tagged[~tagged]):
        what = f"held-out rows {kind} a {CLIMATE} tag in the climate sample"
        require_rows(found, what, _MIN_TAGGED_ROWS)
    score = logits_of(model, rows)[:, -1]

    def loss(platt: Tensor) -> Tensor:
        logits = platt[0] * score + platt[1]
        return functional.binary_cross_entropy_with_logits(logits, tagged.float(), reduction="sum")

    slope, intercept = minimise(loss, [1.0, float(tagged.float().mean().logit())])
    return PlattScaling(slope=slope, intercept=intercept)
