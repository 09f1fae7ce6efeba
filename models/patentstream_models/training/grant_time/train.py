"""Fits the grant-time model: first the network, then the effects of technology."""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor

from patentstream_models.classifier.predict import Classifier
from patentstream_models.grant_time.population import Levels
from patentstream_models.repository.store import Weights
from patentstream_models.training.common import Sources, Track, Trained, require_split
from patentstream_models.training.grant_time.as_selected import scores_as_selected
from patentstream_models.training.grant_time.cases import GRANTED_ROWS, Case, read_cases
from patentstream_models.training.grant_time.fit_network import fit_network
from patentstream_models.training.grant_time.fit_technology import fit_technology
from patentstream_models.training.grant_time.observations import Observations, observe


def train(sources: Sources, track: Track, classifier: Classifier, levels: Levels) -> Trained:
    """The figures are those of a fit without the held-out rows. The model then learns from all."""
    cases = read_cases(sources, classifier)
    granted = [case for case in cases if case.status == "granted"]
    validation = [case for case in granted if case.held_out and case.is_whole]
    require_split(range(len(granted) - len(validation)), validation, GRANTED_ROWS)
    seen = observe(cases, levels)
    held_out = torch.tensor([case.held_out for case in cases])
    weights = fit(*subset(cases, seen, ~held_out), levels, track)
    scored = held_out & seen.granted & torch.tensor([case.is_whole for case in cases])
    metrics = scores_as_selected(weights, *subset(cases, seen, scored))
    return Trained(fit(cases, seen, levels, track), metrics)


def subset(
    cases: Sequence[Case], seen: Observations, chosen: Tensor
) -> tuple[list[Case], Observations]:
    return list(compress(cases, chosen.tolist())), seen[chosen]


def fit(cases: Sequence[Case], seen: Observations, levels: Levels, track: Track) -> Weights:
    torch.manual_seed(0)
    layers = fit_network(seen, track)
    technology = fit_technology(cases, seen, layers, track)
    return Weights(layers | technology.tensors, {"levels": levels, **technology.config})
