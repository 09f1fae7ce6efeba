"""How well a distribution explains grants, truncated by their file's dates, and pending cases."""

import math

import torch
from torch import Tensor

from patentstream_models.grant_time.distribution import HALF_BIN, PERCENTILES, Pendency
from patentstream_models.training.grant_time.observations import Observations

# Just short of all: days that no window shows would otherwise be free to take any probability.
_TRUNCATION_SHARE = 0.95
_FLOOR = 1e-6
# Puts the quantile loss on a log-likelihood's scale: the density at the 90th percentile over 0.09.
_QUANTILE_LOSS_SCALE = 5


def log_likelihood(pendency: Pendency, seen: Observations) -> Tensor:
    """For each case, times its weight."""
    # A grant counts as an interval of one bin around its day, so that the gradient sees a slope.
    nearby = seen.days[:, None] * seen.days.new_tensor([math.exp(-HALF_BIN), math.exp(HALF_BIN)])
    onwards = torch.stack([seen.days, torch.full_like(seen.days, torch.inf)], dim=1)
    interval = nearby.where(seen.granted[:, None], onwards)
    # A window is never narrower than that interval, or the two would not cancel at its edge.
    window = torch.stack(
        [seen.window[:, 0].minimum(interval[:, 0]), seen.window[:, 1].maximum(interval[:, 1])], 1
    )
    observed, selected = (
        (pendency.share_by(days).diff()[:, 0] + _FLOOR).log() for days in (interval, window)
    )
    weighted: Tensor = (observed - _TRUNCATION_SHARE * selected) * seen.weight
    return weighted


def quantile_loss(pendency: Pendency, seen: Observations) -> Tensor:
    """For each case, times its weight. Least where each percentile has its share of cases below it.

    A pending case lies below a percentile by the chance that its grant will.
    """
    shares, days = seen.days.new_tensor(PERCENTILES), seen.days[:, None]
    estimates = pendency.quantiles(shares, seen.window)
    passed = pendency.share_by(days).detach()
    will_be_below = (shares - passed).clamp(min=0) / (1 - passed + _FLOOR)
    below = (days < estimates).double().where(seen.granted[:, None], will_be_below)
    misses: Tensor = (below - shares) * (estimates / days.clamp(min=1)).log()
    return misses.sum(1) * seen.weight * _QUANTILE_LOSS_SCALE
