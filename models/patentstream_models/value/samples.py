"""Summarises the probabilities that the samples of the weights give. A row is a filing."""

import numpy as np

from patentstream_models.columns.types import DoubleMatrix, Doubles

_INTERVAL = (0.05, 0.95)
_TINY = 1e-300


def interval(samples: DoubleMatrix) -> tuple[Doubles, Doubles]:
    """Low and high. numpy's `quantile` takes longer than the network on one filing."""
    ordered = np.sort(samples, axis=1).T
    low, high = (_quantile(ordered, share) for share in _INTERVAL)
    return low, high


def _quantile(ordered: DoubleMatrix, share: float) -> Doubles:
    below, beyond = divmod(share * (len(ordered) - 1), 1)
    between: Doubles = ordered[int(below)] * (1 - beyond) + ordered[int(below) + 1] * beyond
    return between


def uncertainties(samples: DoubleMatrix) -> tuple[Doubles, Doubles]:
    """Epistemic and aleatoric. Together they are the entropy of the prediction."""
    aleatoric = _entropy(samples).mean(1)
    return np.maximum(_entropy(samples.mean(1)) - aleatoric, 0), aleatoric


def _entropy(probability: Doubles) -> Doubles:
    other = 1 - probability
    entropy: Doubles = -probability * np.log(probability + _TINY) - other * np.log(other + _TINY)
    return entropy
