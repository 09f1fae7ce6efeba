"""The grant-time network, which runs on numpy or on torch.

Three dense layers give the histogram of a case's pendency relative to the population's median. They
have only 2,187 possible inputs, so serving precomputes all outputs when it loads the weights.
"""

from collections.abc import Sequence

import numpy as np

from patentstream_models.columns.arrays import Array, library_of, sigmoid, softmax
from patentstream_models.columns.types import FloatMatrix, Ints
from patentstream_models.features.terms import ENTRY_INPUTS, TEXT, Entries
from patentstream_models.grant_time.distribution import PERCENTILES, Pendency, Ratios
from patentstream_models.grant_time.features import CLASS
from patentstream_models.grant_time.flags import FLAG_GROUPS, NO, PATTERNS, YES, digits_of, masked
from patentstream_models.grant_time.technology import FACTORS, Technology
from patentstream_models.networks import Input, Network, Output, Signature, Tensors
from patentstream_models.networks.forward import Arrays, linear, placed
from patentstream_models.repository.store import Weights

LAYERS = ("0", "2", "4")
"""Their names in the stored weights."""
DRIVERS = (*FLAG_GROUPS, CLASS, TEXT, "publication_date")

SIGNATURE = Signature(
    inputs={
        "pattern": Input("int64"),
        # The logarithm of the median days of all patents, and what the filing's sectors add to it.
        "levels": Input("float64", 2),
        "era_shares": Input("float32", 2),
        **ENTRY_INPUTS,
        # Days from entry: how long the case is known to have been pending, and those asked about.
        "waited": Input("float64"),
        "horizons": Input("float64", 2),
    },
    outputs={
        # The probability of still pending after `waited`. The other outputs are conditional on it.
        "pending": Output("float64", 1, rows_of="pattern"),
        "chances": Output("float64", 2, rows_of="pattern"),
        # From entry: the `PERCENTILES`, and then the median with each of `DRIVERS` unknown.
        "days": Output("float64", 2, rows_of="pattern"),
    },
)

_SUMMANDS = ("level", CLASS, *FACTORS)
"""The driver behind each column of the input `levels`, and then of the technology's shifts."""


def load_network(weights: Weights, device: str) -> Network:
    return placed(forward, parameters_of(weights), device)


def forward(parameters: Arrays, inputs: Arrays) -> Arrays:
    waited = inputs["waited"][:, None] * parameters["knows_wait"]
    cases = pendency_of(parameters, inputs)
    passed = cases.cdf(waited)
    days = cases.days_at(passed + (1 - passed) * parameters["percentiles"])
    pending = 1 - passed[:, :1]
    granted = cases.first_column().cdf(inputs["horizons"]) - passed[:, :1]
    chances = (granted / pending.clip(1e-12, None)).clip(0, 1)
    return {"pending": pending[:, 0], "chances": chances, "days": days}


def pendency_of(parameters: Arrays, inputs: Arrays) -> Pendency:
    """Has a column for each of the output `days`. In the first, no driver is masked."""
    technology, entries = Technology.among(parameters), Entries.among(inputs)
    shifts = technology.shifts(entries, inputs["era_shares"])
    has_class = entries.present[:, FACTORS.index(CLASS)]
    summands = library_of(shifts).concatenate([inputs["levels"], shifts], 1)
    pattern = parameters["patterns"][inputs["pattern"]]
    return Pendency.around(
        Ratios(parameters["cumulative"], pattern),
        parameters["log_medians"].take(pattern),
        summands @ parameters["knows_summand"],
        technology.narrowing(has_class, inputs["era_shares"]),
    )


def layer_inputs(patterns: Ints) -> FloatMatrix:
    """One-hot encodes each flag as yes or no. An unknown flag sets neither."""
    digits = digits_of(patterns)
    return np.hstack([digits == YES, digits == NO]).astype(np.float32)


def bin_logits(stored: Arrays, hidden: Array) -> Array:
    for depth, name in enumerate(LAYERS):
        hidden = linear(stored, name, sigmoid(hidden) if depth else hidden)
    return hidden


def accumulate(logits: Array) -> Array:
    """The CDF at each edge of the bins, from logits in float64."""
    library, below_top = library_of(logits), softmax(logits).cumsum(1)
    return library.concatenate([library.zeros_like(below_top[:, :1]), below_top], 1)


def by_pattern(stored: Tensors) -> Ratios:
    every = np.arange(PATTERNS)
    logits = bin_logits(stored, layer_inputs(every))
    return Ratios(accumulate(logits.astype(np.float64)), every[:, None])


def parameters_of(weights: Weights) -> Tensors:
    ratios = by_pattern(weights.tensors)
    knows_group = _knows(FLAG_GROUPS).T
    return {
        **Technology.among(weights.tensors)._asdict(),
        "cumulative": ratios.cumulative,
        "log_medians": ratios.log_median()[:, 0],
        "patterns": np.stack([masked(np.arange(PATTERNS), each) for each in knows_group], 1),
        "knows_summand": _knows(_SUMMANDS).astype(np.float64),
        "knows_wait": _knows(["publication_date"])[0].astype(np.float64),
        "percentiles": np.array([*PERCENTILES, *[0.5] * len(DRIVERS)]),
    }


def _knows(drivers: Sequence[str]) -> Array:
    """A mask of `drivers` by the columns of the output `days`: false where a driver is hidden."""
    hidden = [None] * len(PERCENTILES) + list(DRIVERS)
    return np.array([[driver != each for each in hidden] for driver in drivers])
