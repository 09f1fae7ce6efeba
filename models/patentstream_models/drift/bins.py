"""The histograms that drift is measured on. Workers and stored references use the same bins.

A signal is one monitored figure of a model's answer, such as its confidence. A batch's readings are
a matrix of these figures, with a row for each filing.
"""

from itertools import pairwise
from typing import NamedTuple, get_args

import numpy as np

from patentstream_models.columns.types import DoubleMatrix, Doubles
from patentstream_models.events.claims import ClaimType
from patentstream_models.events.filing import FilingFacts, FilingText
from patentstream_models.names import CLASSIFIER, READS_CLASSES
from patentstream_models.patents.cpc import SECTION_LABELS


class Signal(NamedTuple):
    bins: tuple[str, ...]
    edges: tuple[float, ...] = ()
    """Empty for a categorical signal. A value on an edge belongs to the bin above it."""


def _numeric(*edges: float) -> Signal:
    ranges = (f"{low:g}-{high:g}" for low, high in pairwise((0, *edges)))
    return Signal((*ranges, f"{edges[-1]:g}+"), edges)


_ANSWERED = Signal(("yes", "no"))
_TENTHS = _numeric(*(tenths / 10 for tenths in range(1, 10)))

# Stored references name these bins. To change a signal's bins, give it a new name.
SIGNALS: dict[str, dict[str, Signal]] = {
    "classifier": {
        "answered": _ANSWERED,
        "section": Signal(tuple(SECTION_LABELS)),
        "confidence": _TENTHS,
        "unknown_words": _numeric(0.01, 0.02, 0.05, 0.1, 0.2, 0.4),
    },
    "value": {
        "answered": _ANSWERED,
        "probability": _TENTHS,
        "uncertainty": _numeric(0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.15),
    },
    "claim_type": {"answered": _ANSWERED, "first_claim": Signal(get_args(ClaimType))},
    "grant_time": {"answered": _ANSWERED, "median_years": _numeric(1, 1.5, 2, 2.5, 3, 4, 5)},
}

LEVELS = ("section", "subclass", "best_five", "prediction_set")
"""The levels at which the predicted class is compared with the office's CPC code."""

_READ_BY_NO_MODEL = ("application_number", "first_inventor_country")
_TEXT_FIELDS = list(FilingText.model_fields)
FIELDS = _TEXT_FIELDS + [name for name in FilingFacts.model_fields if name not in _READ_BY_NO_MODEL]
FIELDS_READ_BY = {model: FIELDS if model in READS_CLASSES else _TEXT_FIELDS for model in SIGNALS}

COLUMNS = [
    *((model, signal) for model, signals in SIGNALS.items() for signal in signals),
    *(("agrees", level) for level in LEVELS),
    *(("missing", field) for field in FIELDS),
]
"""The columns of the readings. A categorical signal's cell holds the index of its bin."""
PLACES = {column: place for place, column in enumerate(COLUMNS)}


class Counts:
    """One model's histograms, and the number of its inputs that lacked each field."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._signals = SIGNALS[model]
        self.bins = {name: dict.fromkeys(each.bins, 0) for name, each in self._signals.items()}
        self.sums = {name: 0.0 for name, each in self._signals.items() if each.edges}
        self.filings = 0
        self.missing = dict.fromkeys(FIELDS_READ_BY[model], 0)
        self.compared = 0
        self.agreed = dict.fromkeys(LEVELS if model == CLASSIFIER else (), 0)

    def add(self, readings: DoubleMatrix) -> None:
        def known(group: str, name: str) -> Doubles:
            values: Doubles = readings[:, PLACES[group, name]]
            return values.compress(~np.isnan(values))

        self.filings += len(known(self._model, "answered"))
        for field in self.missing:
            self.missing[field] += int(known("missing", field).sum())
        for name, (labels, edges) in self._signals.items():
            values = known(self._model, name)
            places = np.searchsorted(edges, values, "right") if edges else values.astype(np.int64)
            for label, count in zip(labels, np.bincount(places).tolist(), strict=False):
                self.bins[name][label] += count
            if edges:
                self.sums[name] += float(values.sum())
        if self.agreed:
            self.compared += len(known("agrees", LEVELS[0]))
        for level in self.agreed:
            self.agreed[level] += int(known("agrees", level).sum())
