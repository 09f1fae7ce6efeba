"""Predicts the distribution of a case's pendency over the median pendency of its peers."""

import torch
from torch import Tensor, nn

from patentstream_models.grant_time.features import FEATURES

# Bins of the logarithm of that ratio: from a twentieth of the median to nine times it.
BIN_EDGES = torch.linspace(-3.0, 2.2, 66)
_WIDTH = 128


class GrantTimeNetwork(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.Linear(2 * len(FEATURES), _WIDTH),
            nn.Sigmoid(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.Sigmoid(),
            nn.Linear(_WIDTH, len(BIN_EDGES) - 1),
        )

    def logits(self, features: Tensor) -> Tensor:
        """A feature enters as "yes" and "no". An unknown one is neither."""
        logits: Tensor = self(torch.cat([features == 1, features == 0], dim=1).float())
        return logits
