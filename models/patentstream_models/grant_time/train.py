"""Fits the distribution of a case's pendency over the median of those granted in the same year."""

from array import array
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional

from patentstream_models.classifier.serve import Classifier
from patentstream_models.grant_time.evaluate import GRANTED_ROWS, entry_and_grant, evaluate
from patentstream_models.grant_time.features import FEATURES, GROUPS, feature_row
from patentstream_models.grant_time.network import BIN_EDGES, GrantTimeNetwork
from patentstream_models.grant_time.population import Levels
from patentstream_models.store import Weights
from patentstream_models.training import (
    Sources,
    Track,
    Trained,
    is_held_out,
    optimise,
    require_split,
)

STEPS = 4_000
BATCH_SIZE = 2_048
_HIDDEN_SHARE = 0.2


def train(sources: Sources, track: Track, classifier: Classifier, levels: Levels) -> Trained:
    torch.manual_seed(0)
    cells, validation = array("f"), []
    for row in chain.from_iterable(sources):
        if dates := entry_and_grant(row):
            entered, granted = dates
            if is_held_out(row, one_in=20):
                validation.append(row)
            else:
                cells.extend([granted.year, (granted - entered).days, *feature_row(row)])
    width = 2 + len(FEATURES)
    require_split(range(len(cells) // width), validation, GRANTED_ROWS)
    table = torch.frombuffer(cells, dtype=torch.float32).view(-1, width)
    features = table[:, 2:]
    bins = torch.bucketize(_log_ratio_to_peers(table[:, 0], table[:, 1]), BIN_EDGES[1:-1])
    network = GrantTimeNetwork()

    def loss() -> Tensor:
        chosen = torch.randint(len(table), (BATCH_SIZE,))
        shown = torch.rand(BATCH_SIZE, max(GROUPS) + 1)[:, GROUPS] > _HIDDEN_SHARE
        logits = network.logits(features[chosen].where(shown, torch.nan))
        return functional.cross_entropy(logits, bins[chosen])

    optimise([torch.optim.Adam(network.parameters(), lr=0.01)], loss, STEPS, track)
    weights = Weights(network.state_dict(), {"levels": levels})
    return Trained(weights, evaluate(weights, validation, classifier))


def _log_ratio_to_peers(grant_year: Tensor, days: Tensor) -> Tensor:
    years, year_of = grant_year.unique(return_inverse=True)
    medians = torch.stack([days[grant_year == year].median() for year in years])
    return (days / medians[year_of]).log()
