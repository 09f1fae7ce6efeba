"""Trains the model of words and pairs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.corpus import Corpus, Kind
from patentstream_models.classifier.fast.network import Emphasis, FastNetwork
from patentstream_models.classifier.features import STOP_WORDS
from patentstream_models.classifier.network import CLIMATE
from patentstream_models.classifier.objective import Objective
from patentstream_models.text.network import BagNetwork
from patentstream_models.text.vocabulary import Bags, Vocabulary
from patentstream_models.training import Track, optimise

_RANK = 144
_MAX_WORDS, _MAX_PAIRS = 32_000, 30_000
_DRAWS: dict[Kind, float] = {"stream": 18.0, "text": 8.0, "title": 6.0, "scheme": 8.0}
_BATCH_SIZE = 256
_MIN_STEPS = 200
_TERM_DROPOUT = 0.25
_HIDDEN_DROPOUT = 0.1


def fit(corpus: Corpus, track: Track) -> FastNetwork:
    vocabulary = Vocabulary.fit(corpus.words, STOP_WORDS, _MAX_WORDS, _MAX_PAIRS)
    bags, _ = vocabulary.bag(Emphasis()(corpus.words))
    network = BagNetwork(vocabulary, [*corpus.labels, CLIMATE], _RANK)
    nn.init.normal_(network.embedding, std=0.05)

    random = np.random.default_rng(0)
    draws = corpus.draws(_DRAWS)
    objective = Objective(corpus, draws)
    steps = max(_MIN_STEPS, int(draws.sum()) // _BATCH_SIZE)
    chance = draws / draws.sum(dtype=np.float64)
    batches = iter(random.choice(len(draws), (steps, _BATCH_SIZE), p=chance))

    def next_loss() -> Tensor:
        rows = next(batches)
        hidden = network.hidden(_thinned(bags.rows(rows), random))
        return objective(network.head(functional.dropout(hidden, _HIDDEN_DROPOUT)), rows)

    optimisers = [
        torch.optim.Adagrad([network.embedding], lr=0.1),
        torch.optim.AdamW(network.head.parameters(), lr=0.003, weight_decay=0.1),
    ]
    optimise(optimisers, next_loss, steps, track)
    network.requires_grad_(False).head.bias.add_(objective.serving_bias)
    return FastNetwork(network.eval(), Emphasis())


def _thinned(bags: Bags, random: np.random.Generator) -> Bags:
    """Drops terms, and keeps each row at about unit length."""
    kept = random.random(len(bags.term)) > _TERM_DROPOUT
    sizes = np.bincount(bags.document[kept], minlength=len(bags.sizes))
    return Bags(bags.term[kept], bags.weight[kept] / (1 - _TERM_DROPOUT) ** 0.5, sizes)
