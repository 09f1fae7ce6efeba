"""Estimates the grant time of a batch of filings."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from patentstream_models.cpc import main_class
from patentstream_models.enrichment.classification import Classification
from patentstream_models.enrichment.grant_time import GrantTime
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts
from patentstream_models.grant_time.features import entry_date, feature_row
from patentstream_models.grant_time.network import BIN_EDGES, GrantTimeNetwork
from patentstream_models.grant_time.population import Levels, median_days, sector_of
from patentstream_models.store import Weights

_QUANTILES = np.array([0.1, 0.5, 0.9])
_EDGES = BIN_EDGES.double().numpy()
_MIN_SHARE_STILL_PENDING = 0.001


class GrantTimer:
    def __init__(self, weights: Weights) -> None:
        self.version = weights.version
        self.levels: Levels = weights.config["levels"]
        self.network = GrantTimeNetwork()
        self.network.load_state_dict(weights.tensors)
        self.network.eval().requires_grad_(False)

    def predict(
        self, filings: Sequence[FilingFacts], classified: Sequence[Answer[Classification]]
    ) -> list[Answer[GrantTime]]:
        logits = self.network.logits(torch.tensor([feature_row(facts) for facts in filings]))
        cumulative = functional.pad(logits.double().softmax(1).cumsum(1), (1, 0)).numpy()
        return [self._answer(*each) for each in zip(filings, classified, cumulative, strict=True)]

    def _answer(
        self,
        facts: FilingFacts,
        classified: Answer[Classification],
        cumulative: NDArray[np.float64],
    ) -> Answer[GrantTime]:
        reason = facts.why_not_us_utility() or _why_not_pending(facts)
        if reason or not facts.filing_date:
            return self._nothing(reason or "the filing has no filing_date")
        entered = entry_date(facts, facts.filing_date)
        level = median_days(self.levels, sector_of(main_class(facts, classified)), entered)

        # An application that was published as such had not been granted by then.
        waited = ((facts.publication_date or entered) - entered).days
        passed = np.interp(math.log(max(waited, 1) / level), _EDGES, cumulative)
        if 1 - passed < _MIN_SHARE_STILL_PENDING:
            return self._nothing("it has been pending for longer than the model has seen")
        ratios = np.exp(np.interp(passed + (1 - passed) * _QUANTILES, cumulative, _EDGES))
        days = level * ratios + (entered - facts.filing_date).days
        return Answer[GrantTime](version=self.version, part=_grant_time(facts.filing_date, days))

    def _nothing(self, reason: str) -> Answer[GrantTime]:
        return Answer[GrantTime](version=self.version, warnings=[reason])


def _why_not_pending(facts: FilingFacts) -> str | None:
    # A bare A marks a US patent from before 2001; applications are A1, A2 and A9.
    granted = facts.kind and (facts.kind == "A" or facts.kind[0] in "BCE")
    return f"kind {facts.kind} shows that it is already granted" if granted else None


def _grant_time(filed: date, days: NDArray[np.float64]) -> GrantTime:
    p10, median, p90 = map(round, days.tolist())
    return GrantTime(
        p10_days=p10, median_days=median, p90_days=p90, expected_date=filed + timedelta(median)
    )
