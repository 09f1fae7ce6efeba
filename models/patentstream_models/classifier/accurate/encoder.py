"""BERT with weighted pooling and a classification head, over WordPiece tokens."""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.accurate.precision import Float64Linear, Precision
from patentstream_models.classifier.accurate.pretrained import Pretrained
from patentstream_models.classifier.accurate.transformer import LengthGroup, Saved, Transformer
from patentstream_models.classifier.network import Contrast
from patentstream_models.classifier.sequences import Sequences
from patentstream_models.columns.ragged import places_within, rows_of
from patentstream_models.columns.types import Ints
from patentstream_models.networks.devices import to_device

# A word's weighted count falls into one of these buckets, and each has a learned embedding.
_COUNT_STEPS = np.array([0.25, 0.75, 1.25, 2.25, 3.25, 4.75, 7.0, 11.0], np.float32)
# On a CPU, tokens are padded to a multiple of this, since torch compiles a kernel for each shape.
_TOKEN_STEP = 32


class Embedded(NamedTuple):
    """The embedded tokens of all rows, concatenated. Each row lies between [CLS] and [SEP]."""

    values: Tensor
    place: Tensor
    weight: Tensor
    """Each token's weight in its row's pooled sum."""
    row: Tensor
    rows: int
    groups: list[LengthGroup]
    inside: Ints
    """The indices of the WordPiece tokens, without [CLS], [SEP] and padding."""


class Encoder(nn.Module):
    def __init__(self, pretrained: Pretrained, outputs: int, rank: int) -> None:
        super().__init__()
        width = pretrained.config["hidden_size"]
        self._begin, self._end = pretrained.tokenizer.encode("").ids
        tensors = safetensors.torch.load(pretrained.weights.read_bytes())
        self.transformer = Transformer(pretrained.config, tensors, rank)
        self.counts = nn.Parameter(torch.zeros(len(_COUNT_STEPS) + 1, width))
        self.head = Float64Linear(width, outputs)

    @property
    def device(self) -> torch.device:
        return self.counts.device

    @property
    def tokens_per_batch(self) -> int:
        """On a CPU, a small batch is faster because it fits the cache."""
        return 1_024 if self.device.type == "cpu" else 32_768

    def embed(self, pieces: Sequences) -> Embedded:
        """Fastest if the rows are sorted by length, as equal lengths share an attention call."""
        device, lengths = self.device, pieces.sizes + 2
        if device.type != "cpu":  # on a GPU, padding is cheaper than a call for each length
            lengths = np.full_like(lengths, lengths.max())
        place, row = places_within(lengths), rows_of(lengths)
        inside = np.flatnonzero((place > 0) & (place <= pieces.sizes[row]))
        groups = [LengthGroup(len(list(same)), size) for size, same in groupby(lengths.tolist())]
        present = place < pieces.sizes[row] + 2
        if device.type != "cpu":
            padding = to_device(~present, device).view(len(lengths), -1)
            groups = [groups[0]._replace(padding=padding)]
        elif filler := -len(place) % _TOKEN_STEP:
            groups.append(LengthGroup(filler, 1))
            place, row = np.pad(place, (0, filler)), np.pad(row, (0, filler))
            present = np.pad(present, (0, filler))
        ids, counts = np.where(place, self._end, self._begin), np.zeros(len(place), np.float32)
        ids[inside], counts[inside] = pieces.token, pieces.weight
        weight = ((np.log1p(counts, dtype=np.float64) + 0.1) * present).astype(np.float32)
        step = np.searchsorted(_COUNT_STEPS, counts)

        moved = partial(to_device, device=device)
        places = moved(place)
        values = self.transformer.embed(moved(ids), places)
        values = values + functional.embedding(moved(step), self.counts)
        return Embedded(
            values, places, moved(weight)[:, None], moved(row), len(lengths), groups, inside
        )

    def without_positions(self, embedded: Embedded) -> Tensor:
        return embedded.values - self.transformer.positions[embedded.place]

    def pooled(self, embedded: Embedded, saved: Saved | None = None) -> Tensor:
        hidden = self.transformer(embedded.values, embedded.groups, saved) * embedded.weight
        total = hidden.new_zeros(embedded.rows, hidden.shape[1]).index_add(0, embedded.row, hidden)
        scale = total.square().mean(1, keepdim=True).rsqrt()
        if saved is not None:
            saved.append(scale)
        pooled: Tensor = total * scale
        return pooled

    def forward(self, embedded: Embedded, saved: Saved | None = None) -> Tensor:
        outputs: Tensor = self.head(self.pooled(embedded, saved))
        return outputs

    @torch.no_grad()
    def logits(self, pieces: Sequences) -> Tensor:
        """The result is in host memory, whatever the device."""
        logits = torch.empty(len(pieces.sizes), self.head.out_features)
        for rows, batch in pieces.batches(self.tokens_per_batch):
            logits[rows] = self(self.embed(batch)).cpu()
        return logits

    @torch.no_grad()
    def relevance(self, embedded: Embedded, contrast: Contrast) -> tuple[Tensor, Tensor]:
        """The logits, and each token's relevance for the contrast, by LRP. Call `freeze` first."""
        saved: Saved = []
        outputs = self(embedded, saved)
        of_total = self.head.backward(contrast(outputs)) * saved.pop()
        of_hidden = of_total.index_select(0, embedded.row) * embedded.weight
        gradient = self.transformer.backward(of_hidden, embedded.groups, saved)
        return outputs, torch.linalg.vecdot(gradient, embedded.values)

    @torch.enable_grad()
    def gradient_times_input(self, embedded: Embedded, contrast: Contrast) -> tuple[Tensor, Tensor]:
        """Like `relevance`, but by autograd's gradient times the input.

        The input excludes the position embeddings. With them the product would be zero, because the
        first layer norm is invariant to scale.
        """
        values = embedded.values.detach().requires_grad_()
        outputs = self(embedded._replace(values=values))
        [gradient] = torch.autograd.grad(outputs, values, contrast(outputs.detach()))
        return outputs.detach(), torch.linalg.vecdot(gradient, self.without_positions(embedded))

    def trained_tensors(self) -> dict[str, Tensor]:
        """The LoRA matrices, the count embeddings and the head: all that was not pretrained."""
        return {name: each.data for name, each in self.named_parameters() if each.requires_grad}

    def freeze(self, precision: Precision) -> None:
        self.requires_grad_(False)
        self.transformer.merge_lora(precision)
