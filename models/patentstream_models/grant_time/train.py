"""Fits the grant-time model: first the network, then the effects of technology."""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor

from patentstream_models.classifier.serve import Classifier
from patentstream_models.grant_time.cases import GRANTED_ROWS, Case, read_cases
from patentstream_models.grant_time.fit_network import fit_network
from patentstream_models.grant_time.fit_technology import TechnologyFitter
from patentstream_models.grant_time.model import GrantTimeModel
from patentstream_models.grant_time.observations import Observations, observe
from patentstream_models.grant_time.population import Levels
from patentstream_models.grant_time.scores import scores_as_selected
from patentstream_models.grant_time.technology import Technology
from patentstream_models.training import (
    MIN_TRAINING_ROWS,
    Sources,
    Track,
    Trained,
    require_split,
)


def train(sources: Sources, track: Track, classifier: Classifier, levels: Levels) -> Trained:
    """The figures are those of a fit without the held-out rows. The model then learns from all."""
    cases = read_cases(sources, classifier)
    granted = [case for case in cases if case.status == "granted"]
    validation = [case for case in granted if case.held_out and case.is_whole]
    require_split(range(len(granted) - len(validation)), validation, GRANTED_ROWS)
    seen = observe(cases, levels)
    held_out = torch.tensor([case.held_out for case in cases])
    model = fit(*subset(cases, seen, ~held_out), levels, track)
    scored = held_out & seen.granted & torch.tensor([case.is_whole for case in cases])
    metrics = scores_as_selected(model, *subset(cases, seen, scored))
    return Trained(fit(cases, seen, levels, track).to_weights(), metrics)


def subset(
    cases: Sequence[Case], seen: Observations, chosen: Tensor
) -> tuple[list[Case], Observations]:
    return list(compress(cases, chosen.tolist())), seen[chosen]


def fit(cases: Sequence[Case], seen: Observations, levels: Levels, track: Track) -> GrantTimeModel:
    torch.manual_seed(0)
    network = fit_network(seen, track)
    technology = Technology.without_effect()
    if sum(1 for case in cases if case.family) >= MIN_TRAINING_ROWS:
        technology = TechnologyFitter(cases, seen, network).fit(track)
    return GrantTimeModel(levels, network, technology)
