"""The epsilon rule of layer-wise relevance propagation (LRP): the paper's equation 2, batched.

    R(i<-j) = (z_i w_ij + (eps sign(z_j) + delta b_j) / N) / (z_j + eps sign(z_j)) R_j

With delta = 1, as in the paper, a neuron passes on all of its relevance. N counts only the inputs
that exist, so none is lost to padding or to an LSTM's empty first state.
"""

import torch
from torch import Tensor

EPSILON = 0.001


def through_linear(
    inputs: Tensor, present: Tensor, weight: Tensor, bias: Tensor, relevance: Tensor
) -> Tensor:
    """Propagates through `inputs @ weight.T + bias`. `present` masks the inputs that exist."""
    per_unit, stabiliser = _per_unit(inputs @ weight.T + bias, relevance)
    shared = ((stabiliser + bias) * per_unit).sum(-1, keepdim=True)
    return inputs * (per_unit @ weight) + shared * _even_shares(present, -1)


def through_sum(terms: Tensor, present: Tensor, dim: int, relevance: Tensor) -> Tensor:
    """Propagates through `terms.sum(dim)`, a layer with weights of 1 and no bias."""
    per_unit, stabiliser = _per_unit(terms.sum(dim, keepdim=True), relevance.unsqueeze(dim))
    return (terms + stabiliser * _even_shares(present, dim)) * per_unit


def _per_unit(outputs: Tensor, relevance: Tensor) -> tuple[Tensor, Tensor]:
    stabiliser = torch.full_like(outputs, EPSILON).where(outputs >= 0, -EPSILON)
    return relevance / (outputs + stabiliser), stabiliser


def _even_shares(present: Tensor, dim: int) -> Tensor:
    return present / present.sum(dim, keepdim=True, dtype=torch.float64).clamp(min=1)
