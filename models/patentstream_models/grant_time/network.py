"""Predicts the distribution of a case's pendency over the median pendency of its peers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.grant_time.distribution import BINS
from patentstream_models.grant_time.features import FLAGS

_WIDTH = 128


class GrantTimeNetwork(nn.Sequential):
    def __init__(self) -> None:
        first = nn.Linear(2 * len(FLAGS), _WIDTH)
        nn.init.zeros_(first.weight)  # so that a value which training never meets has no effect
        super().__init__(
            first, nn.Sigmoid(), nn.Linear(_WIDTH, _WIDTH), nn.Sigmoid(), nn.Linear(_WIDTH, BINS)
        )

    def logits(self, flags: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of each different row of flags, of which there are few, and whose they are."""
        digits = flags.nan_to_num(2).long()
        codes, pattern_of = (digits @ 3 ** torch.arange(len(FLAGS))).unique(return_inverse=True)
        patterns = digits.new_empty(len(codes), len(FLAGS)).index_copy(0, pattern_of, digits)
        # A flag enters as "yes" and "no". An unknown one is neither.
        return self(torch.cat([patterns == 1, patterns == 0], dim=1).float()), pattern_of

    def cumulative(self, flags: Tensor) -> Tensor:
        logits, pattern_of = self.logits(flags)
        return accumulate(logits)[pattern_of]


def accumulate(logits: Tensor) -> Tensor:
    return functional.pad(logits.double().softmax(1).cumsum(1), (1, 0))
