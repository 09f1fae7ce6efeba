"""The grant-time losses, which allow for truncation by a file's dates and for right-censoring."""

import math

import torch
from torch import Tensor

from patentstream_models.grant_time.distribution import HALF_BIN, PERCENTILES, Pendency
from patentstream_models.training.grant_time.observations import Observations

# Just under 1. At 1, the probability of days outside every window would be unconstrained.
_TRUNCATION_SHARE = 0.95
_FLOOR = 1e-6
# Puts the quantile loss on a log-likelihood's scale: the density at the 90th percentile over 0.09.
_QUANTILE_LOSS_SCALE = 5


def log_likelihood(pendency: Pendency, seen: Observations) -> Tensor:
    """Each case's weighted log-likelihood. A pending case is right-censored."""
    # A grant counts as an interval of one bin around its day, which gives a useful gradient.
    nearby = seen.days[:, None] * seen.days.new_tensor([math.exp(-HALF_BIN), math.exp(HALF_BIN)])
    onwards = torch.stack([seen.days, torch.full_like(seen.days, torch.inf)], dim=1)
    interval = nearby.where(seen.granted[:, None], onwards)
    # A window is never narrower than that interval, or the two would not cancel at its edge.
    window = torch.stack(
        [seen.window[:, 0].minimum(interval[:, 0]), seen.window[:, 1].maximum(interval[:, 1])], 1
    )
    observed, selected = (
        (pendency.cdf(days).diff()[:, 0] + _FLOOR).log() for days in (interval, window)
    )
    weighted: Tensor = (observed - _TRUNCATION_SHARE * selected) * seen.weight
    return weighted


def quantile_loss(pendency: Pendency, seen: Observations) -> Tensor:
    """Each case's weighted pinball loss, summed over the `PERCENTILES`.

    A pending case counts as below a percentile with the probability that its grant will be.
    """
    shares, days = seen.days.new_tensor(PERCENTILES), seen.days[:, None]
    estimates = pendency.quantiles(shares, seen.window)
    passed = pendency.cdf(days).detach()
    will_be_below = (shares - passed).clamp(min=0) / (1 - passed + _FLOOR)
    below = (days < estimates).double().where(seen.granted[:, None], will_be_below)
    misses: Tensor = (below - shares) * (estimates / days.clamp(min=1)).log()
    return misses.sum(1) * seen.weight * _QUANTILE_LOSS_SCALE
