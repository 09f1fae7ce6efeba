"""Fits the value network by variational inference."""

from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.store import Weights
from patentstream_models.training import (
    Sources,
    Track,
    Trained,
    is_held_out,
    optimise,
    require_split,
)
from patentstream_models.value.evaluate import evaluate, renewed
from patentstream_models.value.features import factor_table
from patentstream_models.value.network import ValueNetwork

STEPS = 3_000
BATCH_SIZE = 256
# Citations are unknown when an application is filed, so the network must cope without any factor.
_HIDDEN_SHARE = 0.25


def train(sources: Sources, track: Track, classifier: Classifier) -> Trained:
    torch.manual_seed(0)
    rows = [row for row in chain.from_iterable(sources) if renewed(row) is not None]
    training = [row for row in rows if not is_held_out(row)]
    validation = [row for row in rows if is_held_out(row)]
    require_split(training, validation, "rows with `outcome.renewed_8y`")
    table = torch.cat(
        [factor_table(batch, classifier.predict(batch)) for batch in in_batches(training)]
    )
    labels = torch.tensor([renewed(row) for row in training], dtype=torch.float32)
    network = ValueNetwork()
    network.fit_scaling(table)

    def negative_elbo() -> Tensor:
        chosen = torch.randint(len(table), (BATCH_SIZE,))
        batch = table[chosen]
        logits = network(batch.where(torch.rand_like(batch) > _HIDDEN_SHARE, torch.nan))
        misfit = functional.binary_cross_entropy_with_logits(logits, labels[chosen])
        return misfit + network.divergence() / len(table)

    optimise([torch.optim.Adam(network.parameters(), lr=0.01)], negative_elbo, STEPS, track)
    weights = Weights(network.state_dict())
    return Trained(weights, evaluate(weights, validation, classifier))
