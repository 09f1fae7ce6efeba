"""Subword embeddings as in fastText: a word's own vector plus the mean of its n-grams' vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.paper.reader import BUCKETS
from patentstream_models.columns.ragged import offsets_of
from patentstream_models.networks import Tensors
from patentstream_models.networks.devices import to_device


class SubwordEmbedding(nn.Module):
    """A word that training never saw, such as a new compound's name, still gets a vector."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(BUCKETS + words, width))

    def forward(self, inputs: Tensors) -> Tensor:
        arrays = inputs["term"], inputs["ngram"], offsets_of(inputs["ngram_sizes"])[:-1]
        row, ngram, starts = (to_device(each, self.table.device) for each in arrays)
        own = functional.embedding(row, self.table, sparse=True) * (row > 0)[:, None]
        return own + functional.embedding_bag(ngram, self.table, starts, sparse=True)
