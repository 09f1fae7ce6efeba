"""A linear text classifier of low rank: term embeddings, summed, then one dense layer."""

from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.store import Weights
from patentstream_models.text.vocabulary import Bags, Floats, Ints, Vocabulary
from patentstream_models.training import Track, optimise

BATCH_SIZE = 256
_TERM_DROPOUT = 0.3
_HIDDEN_DROPOUT = 0.1


class BagNetwork(nn.Module):
    def __init__(self, vocabulary: Vocabulary, labels: list[str], rank: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.labels = labels
        self.embedding = nn.Parameter(torch.empty(len(vocabulary.idf), rank))
        self.head = nn.Linear(rank, len(labels))

    def forward(self, bags: Bags) -> Tensor:
        weight = torch.from_numpy(bags.weight)
        if self.training:
            weight = weight * (torch.rand_like(weight) > _TERM_DROPOUT) / (1 - _TERM_DROPOUT) ** 0.5
        hidden = functional.embedding_bag(
            torch.from_numpy(bags.term),
            self.embedding,
            torch.from_numpy(bags.starts),
            mode="sum",
            sparse=True,
            per_sample_weights=weight,
        )
        logits: Tensor = self.head(functional.dropout(hidden, _HIDDEN_DROPOUT, self.training))
        return logits

    def relevance(self, bags: Bags, contrast: Tensor) -> Floats:
        """Each entry's share of `contrast · logits`, less the bias. Exact: the model is linear."""
        direction = (contrast @ self.head.weight)[torch.from_numpy(bags.document)]
        along = torch.linalg.vecdot(self.embedding[torch.from_numpy(bags.term)], direction)
        shares: Floats = along.numpy() * bags.weight
        return shares

    def fit(
        self,
        bags: Bags,
        loss: Callable[[Tensor, Ints], Tensor],
        draws: NDArray[np.float64],
        track: Track,
    ) -> None:
        """`draws` says how often each row is seen on average; `loss` gets logits and their rows."""
        steps = max(200, int(draws.sum()) // BATCH_SIZE)
        chance = draws / draws.sum()
        batches = iter(np.random.default_rng(0).choice(len(draws), (steps, BATCH_SIZE), p=chance))

        def next_loss() -> Tensor:
            rows = next(batches)
            return loss(self(bags.rows(rows)), rows)

        nn.init.normal_(self.embedding, std=0.05)
        optimisers = [
            torch.optim.Adagrad([self.embedding], lr=0.2),
            torch.optim.AdamW(self.head.parameters(), lr=0.003, weight_decay=0.1),
        ]
        self.train()
        optimise(optimisers, next_loss, steps, track)
        self.eval().requires_grad_(False)

    def to_weights(self) -> Weights:
        tensors = {
            **self.state_dict(),
            "embedding": self.embedding.half(),
            "pairs": torch.from_numpy(self.vocabulary.pairs),
            "idf": torch.from_numpy(self.vocabulary.idf),
        }
        return Weights(tensors, {"words": self.vocabulary.words, "labels": self.labels})

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        tensors = dict(weights.tensors)
        pairs, idf = tensors.pop("pairs").numpy(), tensors.pop("idf").numpy()
        vocabulary = Vocabulary(weights.config["words"], pairs, idf)
        network = cls(vocabulary, weights.config["labels"], rank=tensors["embedding"].shape[1])
        network.load_state_dict(tensors)
        return network.eval().requires_grad_(False)

    def calibrate(self, bags: Bags, truth: Tensor) -> None:
        """Scales the logits by the temperature under which held-out labels are likeliest."""
        logits = self(bags)
        scales = torch.linspace(0.3, 2.0, 69)
        losses = torch.stack([functional.cross_entropy(logits * each, truth) for each in scales])
        for parameter in self.head.parameters():
            parameter.mul_(scales[losses.argmin()])
