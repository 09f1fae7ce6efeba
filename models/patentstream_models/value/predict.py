"""Estimates the value of a batch of filings, with its uncertainty and each factor's effect."""

import numpy as np

from patentstream_models.columns.nested import Choices, Lists, Objects
from patentstream_models.columns.types import DoubleMatrix, Flags, FloatMatrix
from patentstream_models.events.filing import why_not_us_utility_of
from patentstream_models.features.classes import Classes
from patentstream_models.features.part import Part, strongest_first
from patentstream_models.features.table import Table
from patentstream_models.features.terms import Entries, TermIndex
from patentstream_models.names import CPU
from patentstream_models.networks import Network, Tensors
from patentstream_models.repository.store import Weights
from patentstream_models.value.factors import FACTORS
from patentstream_models.value.features import Features, features_of
from patentstream_models.value.label import Label
from patentstream_models.value.network import known_factors, load_network, used_factors
from patentstream_models.value.samples import interval, uncertainties

# Any text has a few known words, and an owner says nothing about the invention.
_NOT_ENOUGH_ALONE = ("text", "owner")
_TOO_FEW = "the filing has too few of the factors that the model reads"


class Valuer:
    def __init__(self, weights: Weights, network: Network | None = None) -> None:
        self.version = weights.version
        self.weights = weights
        self.network = network or load_network(weights, CPU)
        self.index = TermIndex.from_config(weights.config["terms"])
        self.used = used_factors(weights.tensors)
        self.label = Label(**weights.config["label"])
        self._name, self._meaning = Choices([self.label.name]), Choices([self.label.meaning])
        self._columns_used = np.array([FACTORS.index(factor) for factor in self.used])
        self._used = Choices(self.used)
        self._unused = Choices([factor for factor in FACTORS if factor not in self.used])
        self._enough_alone = np.array([factor not in _NOT_ENOUGH_ALONE for factor in self.used])

    def predict(self, table: Table, classes: Classes) -> Part:
        dense, description = features_of(table, classes, self.used)
        entries = self.index.encode(description)
        outputs = self._run(dense, entries)
        known = known_factors(dense, entries).take(self._columns_used, axis=1)

        samples = outputs["samples"].astype(np.float64)
        probability = samples.mean(1).round(4)
        low, high = interval(samples)
        epistemic, aleatoric = uncertainties(samples)
        epistemic = epistemic.round(6)
        effects = outputs["effects"].astype(np.float64).round(4)
        all_unused = np.ones((len(table), len(self._unused.names)), bool)
        columns: Objects = {
            "probability": probability,
            "label": self._name.repeat(len(table)),
            "meaning": self._meaning.repeat(len(table)),
            "low": low.round(4),
            "high": high.round(4),
            "epistemic": epistemic,
            "aleatoric": aleatoric.round(4),
            "factors": strongest_first(self._used, "effect", effects, known),
            "unknown_factors": _names_where(self._used, ~known),
            "unused_factors": _names_where(self._unused, all_unused),
        }
        readings = {"probability": probability, "uncertainty": epistemic}

        answered = known @ self._enough_alone
        warnings = {row: [_TOO_FEW] for row in (~answered).nonzero()[0].tolist()}
        for row, reason in enumerate(
            map(why_not_us_utility_of, table["office"], table["kind"], strict=True)
        ):
            if reason:
                answered[row], warnings[row] = False, [reason]
        return Part(answered, columns, warnings, readings)

    def samples(self, features: Features) -> DoubleMatrix:
        """The probability under each sample of the weights: filings by samples."""
        outputs = self._run(features.dense, self.index.encode(features.description))
        return outputs["samples"].astype(np.float64)

    def _run(self, dense: FloatMatrix, entries: Entries) -> Tensors:
        return self.network({"dense": dense, **entries._asdict()})


def _names_where(names: Choices, chosen: Flags) -> Lists:
    return Lists.where(chosen, names[chosen.nonzero()[1]])
