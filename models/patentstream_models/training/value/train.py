"""Fits the value network by variational inference."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.loading import load_classifier
from patentstream_models.classifier.predict import Classifier
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import why_not_us_utility
from patentstream_models.events.value import RENEWAL_LABEL
from patentstream_models.features.terms import TermIndex
from patentstream_models.names import VALUE
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.repository.store import Weights
from patentstream_models.training.classified import tabulate
from patentstream_models.training.common import (
    Sources,
    Track,
    Trained,
    is_held_out,
    optimise,
    require_split,
)
from patentstream_models.training.term_batches import as_tensors, in_random_batches
from patentstream_models.training.value.evaluate import evaluate
from patentstream_models.training.value.examples import Example, read_examples, require_both
from patentstream_models.training.value.layers import ValueLayers
from patentstream_models.training.versions.recipe import Recipe
from patentstream_models.value.factors import FACTORS, NAMED_FACTORS, PRESETS, Preset
from patentstream_models.value.features import features_of
from patentstream_models.value.label import Label
from patentstream_models.value.predict import Valuer

BATCH_SIZE = 2_048
_MIN_STEPS = 400
_EPOCHS = 150
_MAX_STEPS = 5_000
# Citations are unknown when an application is filed, so the network must cope without any factor.
_HIDDEN_SHARE = 0.15


def recipe(
    selection: Selection = DEFAULTS,
    *,
    label: str = RENEWAL_LABEL,
    meaning: str | None = None,
    preset: str = "full",
    without: tuple[str, ...] = (),
) -> Recipe:
    """Both versions are scored against `label`, whichever label the live one learned."""
    classifier, target = load_classifier(selection), Label.named(label, meaning)
    read = partial(read_examples, label=target, classifier=classifier)
    shape = PRESETS[preset].without(without)
    return Recipe(
        VALUE,
        selection,
        partial(train, classifier=classifier, label=target, preset=shape),
        score=lambda weights, rows: evaluate(Valuer(weights), read([rows])),
        can_score=lambda row: target.is_high(row) is not None and not why_not_us_utility(row),
        hold_out="refit",
    )


def train(
    sources: Sources, track: Track, classifier: Classifier, label: Label, preset: Preset
) -> Trained:
    """The figures are those of a fit without the held-out rows. The model then learns from all."""
    examples = read_examples(sources, label, classifier)
    training, validation = split(examples, label)
    metrics = evaluate(Valuer(fit(training, label, preset, track)), validation)
    return Trained(fit(examples, label, preset, track), metrics)


def split(examples: Sequence[Example], label: Label) -> tuple[list[Example], list[Example]]:
    training = [each for each in examples if not is_held_out(each.row)]
    validation = [each for each in examples if is_held_out(each.row)]
    require_split(training, validation, f"rows with `outcome.{label.name}`")
    require_both(training, label)
    require_both(validation, label, "held-out ")
    return training, validation


def fit(examples: Sequence[Example], label: Label, preset: Preset, track: Track) -> Weights:
    torch.manual_seed(0)
    table, classes = tabulate([each.classified for each in examples])
    dense_array, description = features_of(table, classes, preset.factors)
    index = TermIndex.fit(description, NAMED_FACTORS)
    dense, entries = torch.from_numpy(dense_array), index.encode(description)
    high = torch.tensor([each.high for each in examples], dtype=torch.float32)

    reads_section = "section" in preset.factors
    network = ValueLayers(index, preset.hidden, reads_section, dense, as_tensors(entries))
    if not network.factors:
        raise TrainingDataError(f"the rows differ in none of {', '.join(preset.factors)}")
    used = torch.tensor([factor in network.factors for factor in FACTORS])
    base_rates = _FileBaseRates(torch.tensor([each.file for each in examples]), high)
    batches = in_random_batches(entries, BATCH_SIZE)
    next_batch = cycle(batches).__next__

    def negative_elbo() -> Tensor:
        rows, batch = next_batch()
        allowed = used & (torch.rand(len(rows), len(FACTORS)) > _HIDDEN_SHARE)
        logits = network(dense[rows], batch, allowed) + base_rates(rows)
        misfit = functional.binary_cross_entropy_with_logits(logits, high[rows])
        return misfit + network.divergence() / len(examples)

    optimiser = torch.optim.Adam([*network.parameters(), *base_rates.parameters()], lr=0.04)
    steps = min(max(_MIN_STEPS, _EPOCHS * len(batches)), _MAX_STEPS)
    optimise([optimiser], negative_elbo, steps, track)
    weights = network.to_weights()
    weights.config["label"] = asdict(label)
    return weights


class _FileBaseRates(nn.Module):
    """A bias for each file, so that the network does not infer base rates from missing fields."""

    def __init__(self, file: Tensor, high: Tensor) -> None:
        super().__init__()
        rate = file.bincount(high) / file.bincount()
        # Files with only high or only low rows share one bias, or it would explain their labels.
        self.group = torch.where((rate[file] > 0) & (rate[file] < 1), file + 1, 0)
        self.share = self.group.bincount() / len(file)
        self.logit = nn.Parameter(torch.zeros(len(self.share)))

    def forward(self, rows: Tensor) -> Tensor:
        return self.logit[self.group[rows]] - self.logit @ self.share
