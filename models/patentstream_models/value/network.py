"""A Bayesian network with Gaussian weights, trained with Flipout (Wen et al., 2018)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from patentstream_models.value.features import COUNTS, FACTORS, SECTIONS

HIDDEN = (16, 8)
SAMPLES = 64
_PRIOR_SCALE = 0.3


class FlipoutLinear(nn.Module):
    noise: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.randn(inputs, outputs) / inputs**0.5)
        self.raw_scale = nn.Parameter(torch.full((inputs, outputs), -4.0))
        self.bias = nn.Parameter(torch.zeros(outputs))
        # Saved with the weights, so every filing meets the same samples on every machine.
        self.register_buffer("noise", torch.randn(SAMPLES, inputs, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        scale = functional.softplus(self.raw_scale)
        if not self.training:
            return inputs @ (self.mean + scale * self.noise) + self.bias
        # One perturbation for the batch; random signs make it nearly independent for each row.
        outputs = inputs @ self.mean + self.bias
        perturbation = scale * torch.randn_like(scale)
        return outputs + (inputs * _signs(inputs)) @ perturbation * _signs(outputs)

    def divergence(self) -> Tensor:
        posterior = Normal(self.mean, functional.softplus(self.raw_scale))
        return kl_divergence(posterior, Normal(0.0, _PRIOR_SCALE)).sum()


def _signs(like: Tensor) -> Tensor:
    return torch.randint_like(like, 2) * 2 - 1


class ValueNetwork(nn.Module):
    centre: Tensor
    spread: Tensor
    used: Tensor

    def __init__(self) -> None:
        super().__init__()
        widths = (len(COUNTS) + len(SECTIONS), *HIDDEN, 1)
        self.layers = nn.ModuleList(FlipoutLinear(*shape) for shape in pairwise(widths))
        self.register_buffer("centre", torch.zeros(len(COUNTS)))
        self.register_buffer("spread", torch.ones(len(COUNTS)))
        self.register_buffer("used", torch.ones(len(FACTORS), dtype=torch.bool))

    def fit_scaling(self, table: Tensor) -> None:
        """A factor that the training rows lack, or hold constant, is unused from then on."""
        centre = table.nanmean(0)
        spread = (table - centre).square().nanmean(0).sqrt()
        self.used = spread > 1e-4
        self.centre = centre[:-1].nan_to_num()
        self.spread = spread.where(self.used, 1.0)[:-1].clone()

    def forward(self, table: Tensor) -> Tensor:
        """Logits: one per row in training, otherwise samples by rows."""
        table = table.where(self.used, torch.nan)
        counts = ((table[:, :-1] - self.centre) / self.spread).nan_to_num()
        section = table[:, -1:] == torch.arange(len(SECTIONS))
        hidden = torch.cat([counts, section], dim=1)
        for depth, layer in enumerate(self.layers):
            hidden = layer(hidden.relu() if depth else hidden)
        return hidden.squeeze(-1)

    def divergence(self) -> Tensor:
        layers = [layer for layer in self.layers if isinstance(layer, FlipoutLinear)]
        return torch.stack([layer.divergence() for layer in layers]).sum()
