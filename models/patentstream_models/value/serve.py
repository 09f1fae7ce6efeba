"""Values a batch of filings."""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor

from patentstream_models.batching import in_batches
from patentstream_models.enrichment.classification import Classification
from patentstream_models.enrichment.value import Factor, Value
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts, FilingText
from patentstream_models.store import Weights
from patentstream_models.value.factors import FACTORS
from patentstream_models.value.features import Features, features_of
from patentstream_models.value.labels import Label
from patentstream_models.value.network import Evidence, ValueNetwork

INTERVAL = torch.tensor([0.05, 0.95], dtype=torch.float64)
# Any text has a few known words, and an owner says nothing about the invention.
_NOT_ENOUGH_ALONE = {"text", "owner"}


class Valuer:
    def __init__(self, weights: Weights) -> None:
        self.version = weights.version
        self.label = Label.of(weights)
        self.network = ValueNetwork.from_weights(weights)
        self.used = list(compress(FACTORS, self.network.used_factors().tolist()))
        self.unused = [name for name in FACTORS if name not in self.used]

    def predict(
        self,
        texts: Sequence[FilingText],
        filings: Sequence[FilingFacts],
        classified: Sequence[Answer[Classification]],
    ) -> list[Answer[Value]]:
        table, variance = self.network.read(list(map(features_of, texts, filings, classified)))
        rows, columns = (~table.isnan()).nonzero(as_tuple=True)
        each_factor_hidden = table[rows].scatter(1, columns[:, None], torch.nan)
        both = Evidence(
            torch.cat([table, each_factor_hidden]), torch.cat([variance, variance[rows]])
        )
        chances = self.network(both).sigmoid()
        samples, hidden = chances[:, : len(table)].double(), chances[:, len(table) :]

        probability = samples.mean(0)
        low, high = samples.quantile(INTERVAL, dim=0)
        figures = torch.stack([probability, low, high, *uncertainties(samples)], dim=1).tolist()

        effects: list[dict[str, float]] = [{} for _ in filings]
        changes = (probability[rows] - hidden.mean(0)).round(decimals=4)
        for row, column, change in zip(
            rows.tolist(), columns.tolist(), changes.tolist(), strict=True
        ):
            effects[row][FACTORS[column]] = change
        return list(map(self._answer, filings, figures, effects))

    def samples(self, features: Sequence[Features]) -> Tensor:
        """The probability under each sample of the weights: samples by filings."""
        logits = [self.network(self.network.read(batch)) for batch in in_batches(features, 1_024)]
        return torch.cat(logits, dim=1).double().sigmoid()

    def _answer(
        self, facts: FilingFacts, figures: list[float], effects: dict[str, float]
    ) -> Answer[Value]:
        reason = facts.why_not_us_utility()
        if reason or effects.keys() <= _NOT_ENOUGH_ALONE:
            reason = reason or "the filing has too few of the factors that the model reads"
            return Answer[Value](version=self.version, warnings=[reason])
        probability, low, high, epistemic, aleatoric = figures
        strongest = sorted(effects, key=lambda name: -abs(effects[name]))
        value = Value(
            probability=round(probability, 4),
            label=self.label.name,
            meaning=self.label.meaning,
            low=round(low, 4),
            high=round(high, 4),
            epistemic=round(epistemic, 6),
            aleatoric=round(aleatoric, 4),
            factors=[Factor(name=name, effect=effects[name]) for name in strongest],
            unknown_factors=[name for name in self.used if name not in effects],
            unused_factors=self.unused,
        )
        return Answer[Value](version=self.version, part=value)


def uncertainties(samples: Tensor) -> tuple[Tensor, Tensor]:
    """Epistemic and aleatoric. Together they are the entropy of the prediction."""
    aleatoric = _entropy(samples).mean(0)
    return (_entropy(samples.mean(0)) - aleatoric).clamp(min=0), aleatoric


def _entropy(probability: Tensor) -> Tensor:
    entropy: Tensor = torch.special.entr(probability) + torch.special.entr(1 - probability)
    return entropy
