"""Splits sparse term features into random mini-batches of torch tensors."""

import torch
from torch import Tensor

from patentstream_models.features.terms import Entries


def as_tensors(entries: Entries) -> Entries:
    return Entries(*map(torch.from_numpy, entries))


def in_random_batches(entries: Entries, size: int) -> list[tuple[Tensor, Entries]]:
    """Batches of nearly equal size, each as row numbers and their entries."""
    order = torch.randperm(len(entries.sizes))
    return [
        (rows, as_tensors(entries.rows(rows.numpy())))
        for rows in order.tensor_split(1 + len(order) // size)
    ]
