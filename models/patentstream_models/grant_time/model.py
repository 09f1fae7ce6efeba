"""The parts of the grant-time model together, and their form on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from patentstream_models.grant_time.distribution import Pendency
from patentstream_models.grant_time.features import Features
from patentstream_models.grant_time.network import GrantTimeNetwork
from patentstream_models.grant_time.population import Levels, log_levels
from patentstream_models.grant_time.technology import Technology, era_shares
from patentstream_models.store import Weights
from patentstream_models.terms import TermIndex

_TECHNOLOGY_TENSORS = ("eras", "effects", "usual", "log_narrowing")


class Parts(NamedTuple):
    """What an estimate is made of. All but the flags and the narrowing add to log(days)."""

    flags: Tensor
    level: Tensor
    sector: Tensor
    text: Tensor
    fine_class: Tensor
    narrowing: Tensor


@dataclass
class GrantTimeModel:
    levels: Levels
    network: GrantTimeNetwork
    technology: Technology
    blends_sectors: bool = True

    def parts(self, features: Sequence[Features], years: Tensor) -> Parts:
        """`years` says when each case entered the office."""
        classes = [
            each.likely_classes if self.blends_sectors else each.main_class for each in features
        ]
        level, sector = map(torch.from_numpy, log_levels(self.levels, classes, years.numpy()))
        entries = self.technology.index.encode([each.technology for each in features])
        shares = era_shares(self.technology.eras, years)
        text, fine_class = self.technology.shifts(entries, shares).T
        return Parts(
            flags=torch.tensor([each.flags for each in features], dtype=torch.float32),
            level=level,
            sector=sector,
            text=text,
            fine_class=fine_class,
            narrowing=self.technology.narrowing(entries, shares),
        )

    def pendency(self, parts: Parts) -> Pendency:
        location = parts.level + parts.sector + parts.text + parts.fine_class
        return Pendency.around(self.network.cumulative(parts.flags), location, parts.narrowing)

    def to_weights(self) -> Weights:
        tensors = {name: getattr(self.technology, name) for name in _TECHNOLOGY_TENSORS}
        config = {"levels": self.levels, "terms": self.technology.index.to_config()}
        return Weights(self.network.state_dict() | tensors, config)

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        config, tensors = weights.config, dict(weights.tensors)
        held = [tensors.pop(name) for name in _TECHNOLOGY_TENSORS if name in tensors]
        network = GrantTimeNetwork()
        network.load_state_dict(tensors)
        network.requires_grad_(False)
        if not held:  # from 0.1.0
            return cls(config["levels"], network, Technology.without_effect(), blends_sectors=False)
        technology = Technology(TermIndex.from_config(config["terms"]), *held)
        return cls(config["levels"], network, technology)
