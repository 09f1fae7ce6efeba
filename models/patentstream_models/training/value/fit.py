"""Fits the value network by variational inference."""

from collections.abc import Sequence
from dataclasses import asdict

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.errors import TrainingDataError
from patentstream_models.features.terms import TermIndex
from patentstream_models.repository.store import Weights
from patentstream_models.training.classified import tabulate
from patentstream_models.training.common import Track
from patentstream_models.training.optimisers import optimise
from patentstream_models.training.term_batches import as_tensors, in_random_batches
from patentstream_models.training.value.examples import ValueExample
from patentstream_models.training.value.layers import ValueLayers
from patentstream_models.value.factors import FACTORS, NAMED_FACTORS, Preset
from patentstream_models.value.features import features_of
from patentstream_models.value.label import Label

BATCH_SIZE = 2_048
_MIN_STEPS = 400
_EPOCHS = 150
_MAX_STEPS = 5_000
# Citations are unknown when an application is filed, so the network must cope without any factor.
_HIDDEN_SHARE = 0.15


def fit(examples: Sequence[ValueExample], label: Label, preset: Preset, track: Track) -> Weights:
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

    def negative_elbo(step: int) -> Tensor:
        rows, batch = batches[step % len(batches)]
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
