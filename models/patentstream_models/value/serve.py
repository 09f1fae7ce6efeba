"""Values a batch of filings."""

from collections.abc import Sequence

import torch
from torch import Tensor

from patentstream_models.enrichment.classification import Classification
from patentstream_models.enrichment.value import Factor, Value
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts
from patentstream_models.store import Weights
from patentstream_models.value.features import FACTORS, factor_table
from patentstream_models.value.network import ValueNetwork

_INTERVAL = torch.tensor([0.05, 0.95], dtype=torch.float64)


class Valuer:
    def __init__(self, weights: Weights) -> None:
        self.version = weights.version
        self.network = ValueNetwork()
        self.network.load_state_dict(weights.tensors)
        self.network.eval().requires_grad_(False)

    def predict(
        self, filings: Sequence[FilingFacts], classified: Sequence[Answer[Classification]]
    ) -> list[Answer[Value]]:
        table = factor_table(filings, classified)
        rows, columns = (~table.isnan() & self.network.used).nonzero(as_tuple=True)
        each_factor_hidden = table[rows].scatter(1, columns[:, None], torch.nan)
        samples = self.network(torch.cat([table, each_factor_hidden])).double().sigmoid()
        samples, hidden = samples[:, : len(table)], samples[:, len(table) :]

        probability = samples.mean(0)
        aleatoric = _entropy(samples).mean(0)
        epistemic = (_entropy(probability) - aleatoric).clamp(min=0)
        low, high = samples.quantile(_INTERVAL, dim=0)
        figures = torch.stack([probability, low, high, epistemic, aleatoric], dim=1).tolist()

        factors: list[list[Factor]] = [[] for _ in filings]
        effects = probability[rows] - hidden.mean(0)
        for row, column, effect in zip(
            rows.tolist(), columns.tolist(), effects.tolist(), strict=True
        ):
            factors[row].append(Factor(name=FACTORS[column], effect=round(effect, 4)))
        return [self._answer(*each) for each in zip(filings, figures, factors, strict=True)]

    def _answer(
        self, facts: FilingFacts, figures: list[float], factors: list[Factor]
    ) -> Answer[Value]:
        reason = facts.why_not_us_utility()
        if reason or not factors:
            reason = reason or "the filing has none of the factors that the model reads"
            return Answer[Value](version=self.version, warnings=[reason])
        probability, low, high, epistemic, aleatoric = figures
        value = Value(
            probability=round(probability, 4),
            low=round(low, 4),
            high=round(high, 4),
            epistemic=round(epistemic, 6),
            aleatoric=round(aleatoric, 4),
            factors=sorted(factors, key=lambda factor: -abs(factor.effect)),
        )
        return Answer[Value](version=self.version, part=value)


def _entropy(probability: Tensor) -> Tensor:
    entropy: Tensor = torch.special.entr(probability) + torch.special.entr(1 - probability)
    return entropy
