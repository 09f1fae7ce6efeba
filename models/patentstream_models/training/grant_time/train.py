"""Fits the grant-time model: first the network, then the effects of technology."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import torch
from torch import Tensor

from patentstream_models.classifier.loading import load_classifier
from patentstream_models.classifier.predict import Classifier
from patentstream_models.events.filing import why_not_us_utility
from patentstream_models.grant_time.population import Levels
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.names import GRANT_TIME
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.repository.store import Weights, load
from patentstream_models.training.common import Sources, Track, Trained, require_split
from patentstream_models.training.grant_time.evaluate import evaluate
from patentstream_models.training.grant_time.examples import GRANTED_ROWS, Case, read_cases
from patentstream_models.training.grant_time.fit_network import fit_network
from patentstream_models.training.grant_time.fit_technology import fit_technology
from patentstream_models.training.grant_time.observations import Observations, observe
from patentstream_models.training.grant_time.population_table import updated_levels
from patentstream_models.training.grant_time.scores import scores
from patentstream_models.training.grant_time.truncated import truncated_percentiles
from patentstream_models.training.versions.recipe import Recipe


def recipe(selection: Selection = DEFAULTS, *, population: Sequence[Path] = ()) -> Recipe:
    """The population levels are the live model's, updated by the tables in `population`."""
    levels = updated_levels(load(GRANT_TIME, selection.models_dir).config["levels"], population)
    classifier = load_classifier(selection)
    return Recipe(
        GRANT_TIME,
        selection,
        partial(train, classifier=classifier, levels=levels),
        score=lambda weights, rows: evaluate(GrantTimer(weights), rows, classifier),
        can_score=lambda row: row.filing_date and row.outcome and not why_not_us_utility(row),
        # The trainer's figures correct for how each whole file was selected. A sample's cannot.
        hold_out="withheld",
    )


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
    percentiles = truncated_percentiles(weights, *subset(cases, seen, scored))
    return Trained(fit(cases, seen, levels, track), scores(seen.days[scored].numpy(), percentiles))


def subset(
    cases: Sequence[Case], seen: Observations, chosen: Tensor
) -> tuple[list[Case], Observations]:
    return list(compress(cases, chosen.tolist())), seen[chosen]


def fit(cases: Sequence[Case], seen: Observations, levels: Levels, track: Track) -> Weights:
    torch.manual_seed(0)
    layers = fit_network(seen, track)
    technology = fit_technology(cases, seen, layers, track)
    return Weights(layers | technology.tensors, {"levels": levels, **technology.config})
