"""The paper's three networks: the Bi-LSTM, the CNN and the CNN-BiLSTM."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.network import Contrast
from patentstream_models.classifier.paper.embedding import SubwordEmbedding
from patentstream_models.classifier.paper.layers import Average, BiLstm, Conv, LrpLayer, Steps
from patentstream_models.classifier.sequences import by_length
from patentstream_models.columns.ragged import entries_of
from patentstream_models.columns.types import FloatMatrix, Ints
from patentstream_models.names import CPU
from patentstream_models.networks import Tensors
from patentstream_models.networks.devices import to_device, to_host
from patentstream_models.networks.forward import on_device
from patentstream_models.repository.store import Weights

_DROPOUT = 0.15


def layers_of(architecture: str, width: int, outputs: int) -> list[LrpLayer]:
    """The paper gives the sizes of the recurrent part, but not the convolution's."""

    def recurrent(inputs: int) -> list[LrpLayer]:
        lstms = [BiLstm(inputs, 64), BiLstm(128, 32, summarise=True)]
        return [*lstms, Conv(64, 64), Conv(64, outputs, relu=False)]

    if architecture == "cnn":
        return [Conv(width, 256, 3), Average(), Conv(256, outputs, relu=False)]
    if architecture == "cnn-bilstm":
        # The paper pools globally here, which would leave the LSTM no sequence to read.
        return [Conv(width, 128, 3), Average(4), *recurrent(128)]
    return recurrent(width)


class PaperNetwork(nn.Module):
    def __init__(self, architecture: str, embedding: SubwordEmbedding, outputs: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.outputs = outputs
        self.stack = layers_of(architecture, embedding.table.shape[1], outputs)
        self.layers = nn.Sequential(*self.stack)

    @property
    def device(self) -> torch.device:
        return self.embedding.table.device

    def embed(self, inputs: Tensors) -> Steps:
        """A document without words is read as one word of zeros."""
        sizes, vectors = inputs["sizes"], self.embedding(inputs)
        lengths = to_device(sizes, self.device)
        values = vectors.new_zeros(len(sizes), max(1, sizes.max()), vectors.shape[1])
        values[Steps(values, lengths).present[..., 0]] = vectors
        return Steps(functional.dropout(values, _DROPOUT, self.training), lengths.clamp(min=1))

    def forward(self, embedded: Steps) -> Tensor:
        outputs: Tensor = self.layers(embedded).values[:, 0]
        return outputs

    def logits(self, inputs: Tensors) -> FloatMatrix:
        logits = np.empty((len(inputs["sizes"]), self.outputs), np.float32)
        for rows, _, batch in self._batches(inputs):
            logits[rows] = to_host(self(self.embed(batch)))
        return logits

    def explained(self, inputs: Tensors, contrast: Contrast, by_gradient: bool = False) -> Tensors:
        logits = np.empty((len(inputs["sizes"]), self.outputs), np.float32)
        relevance = np.zeros(len(inputs["term"]), np.float32)
        explain = self._gradient_times_input if by_gradient else self.propagate
        for rows, words, batch in self._batches(inputs):
            found, of_steps = explain(self.embed(batch), contrast)
            is_word = np.arange(of_steps.shape[1]) < batch["sizes"][:, None]
            logits[rows], relevance[words] = to_host(found), to_host(of_steps.sum(-1))[is_word]
        return {"logits": logits, "relevance": relevance}

    def _batches(self, inputs: Tensors) -> Iterator[tuple[Ints, Ints, Tensors]]:
        """Batches of similar length: their rows, the indices of their words, and their inputs."""
        # On a GPU, an LSTM's time depends on the number of steps, and hardly on that of rows.
        words_per_batch = 8_192 if self.device.type == CPU else 32_768
        sizes, ngram_sizes = inputs["sizes"], inputs["ngram_sizes"]
        for rows in by_length(sizes, words_per_batch):
            words = entries_of(sizes, rows)
            batch = {
                "term": inputs["term"][words],
                "sizes": sizes[rows],
                "ngram": inputs["ngram"][entries_of(ngram_sizes, words)],
                "ngram_sizes": ngram_sizes[words],
            }
            yield rows, words, batch

    def propagate(self, embedded: Steps, contrast: Contrast) -> tuple[Tensor, Tensor]:
        """The outputs, and the relevance of each feature of each word."""
        activations = [embedded]
        for layer in self.stack:
            activations.append(layer(activations[-1]))
        outputs = activations.pop().values[:, 0]
        relevance = (contrast(outputs) * outputs)[:, None]
        for layer in reversed(self.stack):
            relevance = layer.relevance(activations.pop(), relevance)
        return outputs, relevance

    @torch.enable_grad()
    def _gradient_times_input(self, embedded: Steps, contrast: Contrast) -> tuple[Tensor, Tensor]:
        values = embedded.values.requires_grad_()
        with torch.backends.cudnn.flags(enabled=False):  # no LSTM backward pass in eval mode
            outputs = self(embedded)
        [gradient] = torch.autograd.grad(outputs, values, contrast(outputs.detach()))
        return outputs.detach(), gradient * values.detach()

    @classmethod
    def from_weights(cls, weights: Weights, device: str = CPU) -> Self:
        config, width = weights.config, weights.tensors["embedding.table"].shape[1]
        embedding = SubwordEmbedding(len(config["words"]), width)
        network = cls(config["architecture"], embedding, len(config["labels"]))
        network.load_state_dict(on_device(weights.tensors, CPU))
        # The epsilon rule divides by sums near zero. In float32, a word's relevance would vary with
        # the rest of the batch.
        return network.to(device, torch.float64).eval().requires_grad_(False)
