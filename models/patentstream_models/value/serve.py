"""Values a batch of filings."""

import numpy as np

from patentstream_models.classes import Classes
from patentstream_models.columns.nested import Choices, Lists, Same
from patentstream_models.columns.types import Flags
from patentstream_models.devices import CPU
from patentstream_models.effects import strongest_first
from patentstream_models.enrichment.value import RENEWAL_LABEL, RENEWAL_MEANING
from patentstream_models.filing import why_not_us_utility_of
from patentstream_models.networks import Network
from patentstream_models.part import Part
from patentstream_models.store import Weights
from patentstream_models.table import Table
from patentstream_models.terms import TermIndex
from patentstream_models.value.factors import FACTORS
from patentstream_models.value.features import features_of
from patentstream_models.value.network import known_factors, load_network, used_factors
from patentstream_models.value.samples import interval, uncertainties

_NAMES = Choices(FACTORS)
# Any text has a few known words, and an owner says nothing about the invention.
_ENOUGH_ALONE = np.array([factor not in ("text", "owner") for factor in FACTORS])
_TOO_FEW = "the filing has too few of the factors that the model reads"


class Valuer:
    def __init__(self, weights: Weights, network: Network | None = None) -> None:
        self.version = weights.version
        self.weights = weights
        self.network = network or load_network(weights, CPU)
        self.index = TermIndex.from_config(weights.config["terms"])
        self.used = used_factors(weights.tensors)
        self._is_used = np.array([factor in self.used for factor in FACTORS])
        label = weights.config.get("label", {})
        self.label = label.get("name", RENEWAL_LABEL)
        self.meaning = label.get("meaning", RENEWAL_MEANING)

    def predict(self, table: Table, classes: Classes) -> Part:
        dense, description = features_of(table, classes, self.used)
        entries = self.index.encode(description)
        outputs = self.network({"dense": dense, **entries._asdict()})
        known = known_factors(dense, entries)

        samples = np.ascontiguousarray(outputs["samples"], np.float64)
        probability = samples.mean(1).round(4)
        low, high = interval(samples)
        epistemic, aleatoric = uncertainties(samples)
        effects = outputs["effects"].astype(np.float64, order="C").round(4)
        columns = {
            "probability": probability,
            "label": Same(self.label, len(table)),
            "meaning": Same(self.meaning, len(table)),
            "low": low.round(4),
            "high": high.round(4),
            "epistemic": epistemic.round(6),
            "aleatoric": aleatoric.round(4),
            "factors": strongest_first(_NAMES, "effect", effects, known),
            "unknown_factors": _names_where(self._is_used & ~known),
            "unused_factors": _names_where(~self._is_used[None].repeat(len(table), 0)),
        }
        readings = {"probability": probability, "uncertainty": columns["epistemic"]}

        answered = known @ _ENOUGH_ALONE
        warnings = {row: [_TOO_FEW] for row in (~answered).nonzero()[0].tolist()}
        for row, reason in enumerate(map(why_not_us_utility_of, table["office"], table["kind"])):
            if reason:
                answered[row], warnings[row] = False, [reason]
        return Part(answered, columns, warnings, readings)


def _names_where(chosen: Flags) -> Lists:
    return Lists.where(chosen, _NAMES[chosen.nonzero()[1]])
