"""Trains `fast`, the linear model of words and word pairs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.fast.network import embed
from patentstream_models.classifier.fast.reader import Emphasis
from patentstream_models.classifier.features import STOP_WORDS
from patentstream_models.classifier.network import CLIMATE
from patentstream_models.columns.ragged import rows_of
from patentstream_models.names import CPU
from patentstream_models.networks.forward import on_device
from patentstream_models.repository.store import Weights
from patentstream_models.text.vocabulary import Bags, Vocabulary
from patentstream_models.training.classifier.examples import Corpus, TextKind
from patentstream_models.training.classifier.objective import Objective
from patentstream_models.training.common import Track, arrays_of
from patentstream_models.training.optimisers import optimise

_RANK = 144
_MAX_WORDS, _MAX_PAIRS = 32_000, 30_000
_DRAWS: dict[TextKind, float] = {"stream": 18.0, "text": 8.0, "title": 6.0, "scheme": 8.0}
_BATCH_SIZE = 256
_MIN_STEPS = 200
_TERM_DROPOUT = 0.25
_HIDDEN_DROPOUT = 0.1
_EMPHASIS = Emphasis(
    anywhere=[4, 0.25, 0.06, 0.025], at_the_start=[0, 0.8, 0.7, 0.03], start_words=12
)


def fit(corpus: Corpus, track: Track) -> Weights:
    vocabulary = Vocabulary.fit(corpus.words, STOP_WORDS, _MAX_WORDS, _MAX_PAIRS)
    bags, _ = vocabulary.bag(corpus.words, _EMPHASIS(corpus.words))
    labels, terms = [*corpus.labels, CLIMATE], len(vocabulary.idf)
    head = nn.Linear(_RANK, len(labels))
    embedding = nn.Parameter(torch.empty(terms, _RANK).normal_(std=0.05))
    parameters = {"embedding": embedding, "embedding_scale": torch.ones(terms)}
    parameters |= dict(head.named_parameters("head"))

    random = np.random.default_rng(0)
    draws = corpus.draws(_DRAWS)
    objective = Objective(corpus, draws)
    steps = max(_MIN_STEPS, int(draws.sum()) // _BATCH_SIZE)
    chance = draws / draws.sum(dtype=np.float64)
    batches = random.choice(len(draws), (steps, _BATCH_SIZE), p=chance)

    def loss_at(step: int) -> Tensor:
        rows = batches[step]
        hidden = embed(parameters, on_device(_dropout(bags.rows(rows), random)._asdict(), CPU))
        return objective(head(functional.dropout(hidden, _HIDDEN_DROPOUT)), rows)

    optimisers = [
        torch.optim.Adagrad([embedding], lr=0.1),
        torch.optim.AdamW(head.parameters(), lr=0.003, weight_decay=0.1),
    ]
    optimise(optimisers, loss_at, steps, track)
    head.bias.data += objective.serving_bias
    tensors = arrays_of(parameters | _as_int8(embedding.data))
    return Weights(
        tensors | {"pairs": vocabulary.pairs, "idf": vocabulary.idf},
        {"words": vocabulary.words, "labels": labels, "emphasis": _EMPHASIS.model_dump()},
    )


def _as_int8(embedding: Tensor) -> dict[str, Tensor]:
    scale = embedding.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
    return {"embedding": (embedding / scale).round().to(torch.int8), "embedding_scale": scale}


def _dropout(bags: Bags, random: np.random.Generator) -> Bags:
    """Drops terms at random, and rescales so that each row keeps about unit L2 norm."""
    kept = random.random(len(bags.term)) > _TERM_DROPOUT
    sizes = np.bincount(rows_of(bags.sizes)[kept], minlength=len(bags.sizes))
    return Bags(bags.term[kept], bags.weight[kept] / (1 - _TERM_DROPOUT) ** 0.5, sizes)
