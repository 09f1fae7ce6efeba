"""The transformer as a classifier, over the word pieces that `reader` gives it."""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.accurate.precision import Precision, WideLinear
from patentstream_models.classifier.accurate.pretrained import Pretrained
from patentstream_models.classifier.accurate.transformer import Run, Tape, Transformer
from patentstream_models.classifier.network import Contrast
from patentstream_models.classifier.sequences import Sequences
from patentstream_models.columns.ragged import places_within, rows_of
from patentstream_models.columns.types import Ints
from patentstream_models.networks.devices import to_device

_COUNT_STEPS = np.array([0.25, 0.75, 1.25, 2.25, 3.25, 4.75, 7.0, 11.0], np.float32)
# On a CPU a batch is filled up to a multiple of this: a kernel is compiled for each new shape.
_TOKEN_STEP = 32


class Embedded(NamedTuple):
    """The tokens of all rows end to end, each row between two marks."""

    values: Tensor
    place: Tensor
    weight: Tensor
    """What each token counts for in its row's sum."""
    row: Tensor
    rows: int
    runs: list[Run]
    inside: Ints
    """The tokens that are pieces of words."""


class Encoder(nn.Module):
    def __init__(self, pretrained: Pretrained, outputs: int, rank: int) -> None:
        super().__init__()
        width = pretrained.config["hidden_size"]
        self._begin, self._end = pretrained.tokenizer.encode("").ids
        tensors = safetensors.torch.load(pretrained.weights.read_bytes())
        self.transformer = Transformer(pretrained.config, tensors, rank)
        self.counts = nn.Parameter(torch.zeros(len(_COUNT_STEPS) + 1, width))
        self.head = WideLinear(width, outputs)

    @property
    def device(self) -> torch.device:
        return self.counts.device

    @property
    def tokens_per_batch(self) -> int:
        """On a CPU, small batches stay in the cache."""
        return 1_024 if self.device.type == "cpu" else 32_768

    def embed(self, pieces: Sequences) -> Embedded:
        """Fastest where rows of one length are neighbours."""
        device, lengths = self.device, pieces.sizes + 2
        if device.type != "cpu":  # a GPU costs by the run, so all rows are padded into one
            lengths = np.full_like(lengths, lengths.max())
        place, row = places_within(lengths), rows_of(lengths)
        inside = np.flatnonzero((place > 0) & (place <= pieces.sizes[row]))
        runs = [Run(len(list(same)), length) for length, same in groupby(lengths.tolist())]
        present = place < pieces.sizes[row] + 2
        if device.type != "cpu":
            runs = [runs[0]._replace(padding=to_device(~present, device).view(len(lengths), -1))]
        elif filler := -len(place) % _TOKEN_STEP:
            runs.append(Run(filler, 1))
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
            values, places, moved(weight)[:, None], moved(row), len(lengths), runs, inside
        )

    def without_positions(self, embedded: Embedded) -> Tensor:
        return embedded.values - self.transformer.positions[embedded.place]

    def pooled(self, embedded: Embedded, tape: Tape | None = None) -> Tensor:
        hidden = self.transformer(embedded.values, embedded.runs, tape) * embedded.weight
        total = hidden.new_zeros(embedded.rows, hidden.shape[1]).index_add(0, embedded.row, hidden)
        scale = total.square().mean(1, keepdim=True).rsqrt()
        if tape is not None:
            tape.append(scale)
        pooled: Tensor = total * scale
        return pooled

    def forward(self, embedded: Embedded, tape: Tape | None = None) -> Tensor:
        outputs: Tensor = self.head(self.pooled(embedded, tape))
        return outputs

    @torch.no_grad()
    def logits(self, pieces: Sequences) -> Tensor:
        """On the host."""
        logits = torch.empty(len(pieces.sizes), self.head.out_features)
        for rows, batch in pieces.batches(self.tokens_per_batch):
            logits[rows] = self(self.embed(batch)).cpu()
        return logits

    @torch.no_grad()
    def relevance(self, embedded: Embedded, contrast: Contrast) -> tuple[Tensor, Tensor]:
        """The outputs, and each token's share of the contrast. The encoder must be frozen."""
        tape: Tape = []
        outputs = self(embedded, tape)
        of_total = self.head.back(contrast(outputs)) * tape.pop()
        of_hidden = of_total.index_select(0, embedded.row) * embedded.weight
        gradient = self.transformer.back(of_hidden, embedded.runs, tape)
        return outputs, torch.linalg.vecdot(gradient, embedded.values)

    @torch.enable_grad()
    def gradient_times_input(self, embedded: Embedded, contrast: Contrast) -> tuple[Tensor, Tensor]:
        """As `relevance`, by the true gradient.

        The positions are left out: with them the product is zero, as the first norm ignores scale.
        """
        values = embedded.values.detach().requires_grad_()
        outputs = self(embedded._replace(values=values))
        [gradient] = torch.autograd.grad(outputs, values, contrast(outputs.detach()))
        return outputs.detach(), torch.linalg.vecdot(gradient, self.without_positions(embedded))

    def trained_tensors(self) -> dict[str, Tensor]:
        """What is ours, and not the pretrained encoder's."""
        return {name: each.data for name, each in self.named_parameters() if each.requires_grad}

    def freeze(self, precision: Precision) -> None:
        self.requires_grad_(False)
        self.transformer.merge_adapters(precision)
