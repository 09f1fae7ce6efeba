"""The value network's torch layers for variational inference. Each weight is a Gaussian."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from patentstream_models.features.terms import Entries, TermIndex
from patentstream_models.repository.store import Weights
from patentstream_models.training.common import arrays_of
from patentstream_models.value import network
from patentstream_models.value.factors import COUNTS

SAMPLES = 64
DENSE_PRIOR_SCALE = 0.3
# In logits, chosen by cross-validation.
_TERM_PRIOR_SCALES = {
    "text": 0.5,
    "class": 0.7,
    "priority_age": 0.7,
    "parent_types": 0.3,
    "owner": 0.8,
}


class FlipoutLinear(nn.Module):
    """A dense layer that is trained with Flipout (Wen et al., 2018)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.randn(inputs, outputs) / inputs**0.5)
        self.raw_scale = nn.Parameter(torch.full((inputs, outputs), -4.0))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("noise", torch.randn(SAMPLES, inputs, outputs))  # for serving

    def forward(self, inputs: Tensor) -> Tensor:
        # One perturbation for the batch; random signs make it nearly independent for each row.
        outputs = inputs @ self.mean + self.bias
        perturbation = functional.softplus(self.raw_scale) * torch.randn_like(self.mean)
        return outputs + (inputs * _signs(inputs)) @ perturbation * _signs(outputs)

    def divergence(self) -> Tensor:
        posterior = Normal(self.mean, functional.softplus(self.raw_scale))
        return kl_divergence(posterior, Normal(0.0, DENSE_PRIOR_SCALE)).sum()


def _signs(like: Tensor) -> Tensor:
    return torch.randint_like(like, 2) * 2 - 1


class TermLayer(nn.Module):
    """What each term of the sparse factors adds to the logit."""

    def __init__(self, index: TermIndex, entries: Entries) -> None:
        """`entries` are those of all training rows."""
        super().__init__()
        self.membership = torch.from_numpy(index.membership())
        # Both in units of the factor's prior scale.
        self.mean = nn.Parameter(torch.zeros(len(index)))
        self.log_scale = nn.Parameter(torch.zeros(len(index)))

        scales = torch.tensor([_TERM_PRIOR_SCALES[factor] for factor in index.factors])
        rows = entries.present.sum(0).clamp(min=1).float()
        totals = torch.zeros(len(index)).index_add(0, entries.term, entries.weight)
        squares = entries.sums(torch.ones(len(index), 1), squared=True).sum((0, 2))
        self.register_buffer("prior_scale", scales * torch.from_numpy(index.sizes > 1))
        self.register_buffer("usual_weight", totals / (self.membership @ rows))
        self.register_buffer("usual_square", squares / rows)
        self.register_buffer("unknown_variance", torch.zeros_like(scales))

    def update_unknown_variance(self, evidence: network.Evidence, present: Tensor) -> None:
        """An unknown factor gets the variance of what it adds across the training rows."""
        squares = (evidence.mean.square() + evidence.variance).detach()
        spread = squares.where(present.T, torch.nan).nanmean(1)
        variance = self.get_buffer("unknown_variance")
        variance.copy_(spread.where(~spread.isnan(), variance))

    def divergence(self) -> Tensor:
        variance = (2 * self.log_scale).exp()
        return ((variance + self.mean.square() - 1) / 2 - self.log_scale).sum()


class ValueLayers(nn.Module):
    def __init__(
        self,
        index: TermIndex,
        hidden: Sequence[int],
        reads_section: bool,
        dense: Tensor,
        entries: Entries,
    ) -> None:
        """`dense` and `entries` are those of all training rows."""
        super().__init__()
        self._index = index
        self._sections = torch.from_numpy(network.section_numbers(reads_section))
        widths = (len(COUNTS) + len(self._sections), *hidden, 1)
        self._dense = [FlipoutLinear(*shape) for shape in pairwise(widths)]
        self.layers = nn.ModuleList(self._dense)
        self.terms = TermLayer(index, entries)
        for name, each in _scaling(dense).items():
            self.register_buffer(name, each)
        self._stored = self.state_dict(keep_vars=True)
        self.factors = network.used_factors(self._stored)

    def forward(self, dense: Tensor, entries: Entries, allowed: Tensor) -> Tensor:
        """Samples each filing's logit, with the factors outside the mask `allowed` hidden."""
        tables = network.term_tables(self._stored, self.terms.membership)
        parameters = self._stored | tables | {"sections": self._sections}
        evidence = network.evidence_of(parameters, dense, entries)
        self.terms.update_unknown_variance(evidence, entries.present)
        shown = (network.known_factors(dense, entries) & allowed).T
        logits = network.apply_layers(
            self._dense, network.dense_inputs(evidence, shown).T.contiguous()
        )
        mean, scale = network.logit_offset(parameters, evidence, shown)
        sampled: Tensor = logits[:, 0] + mean + scale * torch.randn_like(scale)
        return sampled

    def divergence(self) -> Tensor:
        return sum((layer.divergence() for layer in self._dense), self.terms.divergence())

    def to_weights(self) -> Weights:
        config = {
            "hidden": [len(layer.bias) for layer in self._dense[:-1]],
            "reads_section": bool(len(self._sections)),
            "terms": self._index.to_config(),
        }
        return Weights(arrays_of(self._stored), config)


def _scaling(dense: Tensor) -> dict[str, Tensor]:
    """Standardisation and imputation tables. A factor that is absent or constant is unused."""
    centre = dense.nanmean(0)
    spread = (dense - centre).square().nanmean(0).sqrt()
    used = spread > 1e-4
    logged = dense[:, : len(COUNTS)]
    centre, spread = centre[: len(COUNTS)].nan_to_num(), spread.where(used, 1.0)[: len(COUNTS)]
    lowest, highest = ((logged - centre) / spread).nan_to_num().aminmax(dim=0)

    # Stratified sampling: shuffled, evenly spaced quantiles need fewer samples than draws.
    shares = (torch.arange(SAMPLES) + 0.5) / SAMPLES
    usual = [column.nanquantile(shares)[torch.randperm(SAMPLES)] for column in logged.T]
    return {
        "used": used,
        "centre": centre,
        "spread": spread,
        "lowest": lowest,
        "highest": highest,
        "stand_ins": ((torch.stack(usual, 1) - centre) / spread).nan_to_num()[:, None],
        "noise": torch.special.ndtri(shares)[torch.randperm(SAMPLES), None],
    }
