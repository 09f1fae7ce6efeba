"""Summarises the posterior samples of the probability, which come as filings by samples."""

import numpy as np

from patentstream_models.columns.types import DoubleMatrix, Doubles

_INTERVAL = (0.05, 0.95)
_TINY = 1e-300


def interval(samples: DoubleMatrix) -> tuple[Doubles, Doubles]:
    """The 90% credible interval. For one filing, `np.quantile` is slower than the network."""
    ordered = np.sort(samples, axis=1).T
    low, high = (_quantile(ordered, share) for share in _INTERVAL)
    return low, high


def _quantile(ordered: DoubleMatrix, share: float) -> Doubles:
    below, beyond = divmod(share * (len(ordered) - 1), 1)
    between: Doubles = ordered[int(below)] * (1 - beyond) + ordered[int(below) + 1] * beyond
    return between


def uncertainties(samples: DoubleMatrix) -> tuple[Doubles, Doubles]:
    """Epistemic (mutual information) and aleatoric, which add up to the predictive entropy."""
    aleatoric = _entropy(samples).mean(1)
    return np.maximum(_entropy(samples.mean(1)) - aleatoric, 0), aleatoric


def _entropy(probability: Doubles) -> Doubles:
    other = 1 - probability
    return -probability * np.log(probability + _TINY) - other * np.log(other + _TINY)
