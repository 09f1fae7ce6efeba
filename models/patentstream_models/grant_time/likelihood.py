"""How well a distribution explains grants, truncated by their file's dates, and pending cases."""

import math

import torch
from torch import Tensor

from patentstream_models.grant_time.distribution import HALF_BIN, Pendency
from patentstream_models.grant_time.observations import Observations

# Just short of all: days that no window shows would otherwise be free to take any probability.
_TRUNCATION_SHARE = 0.95
_FLOOR = 1e-6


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
    return (observed - _TRUNCATION_SHARE * selected) * seen.weight
