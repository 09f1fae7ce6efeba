"""Fits the value network by variational inference."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.predict import Classifier
from patentstream_models.errors import TrainingDataError
from patentstream_models.features.terms import Entries, TermIndex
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
from patentstream_models.training.value.evaluate import figures
from patentstream_models.training.value.examples import Example, read_examples, require_both
from patentstream_models.training.value.layers import ValueLayers
from patentstream_models.value.factors import FACTORS, NAMED_FACTORS, Preset
from patentstream_models.value.features import features_of
from patentstream_models.value.label import Label
from patentstream_models.value.predict import Valuer

BATCH_SIZE = 2_048
_MIN_STEPS = 400
_EPOCHS = 150
_MAX_STEPS = 5_000
# Citations are unknown when an application is filed, so the network must cope without any factor.
_HIDDEN_SHARE = 0.15


def train(
    sources: Sources, track: Track, classifier: Classifier, label: Label, preset: Preset
) -> Trained:
    """The figures are those of a fit without the held-out rows. The model then learns from all."""
    examples = read_examples(sources, label, classifier)
    training, validation = split(examples, label)
    metrics = figures(Valuer(fit(training, label, preset, track)), validation)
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
    index, dense, entries = _encoded(examples, preset)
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


def _encoded(examples: Sequence[Example], preset: Preset) -> tuple[TermIndex, Tensor, Entries]:
    table, classes = tabulate([each.classified for each in examples])
    dense, description = features_of(table, classes, preset.factors)
    index = TermIndex.fit(description, NAMED_FACTORS)
    return index, torch.from_numpy(dense), index.encode(description)


class _FileBaseRates(nn.Module):
    """Takes up how the files' base rates differ, which the network would pin on their gaps."""

    def __init__(self, file: Tensor, high: Tensor) -> None:
        super().__init__()
        rate = file.bincount(high) / file.bincount()
        # Files sorted by label are one sample, and their rates are what there is to learn.
        self.group = torch.where((rate[file] > 0) & (rate[file] < 1), file + 1, 0)
        self.share = self.group.bincount() / len(file)
        self.logit = nn.Parameter(torch.zeros(len(self.share)))

    def forward(self, rows: Tensor) -> Tensor:
        return self.logit[self.group[rows]] - self.logit @ self.share
