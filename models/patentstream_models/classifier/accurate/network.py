"""The ensemble behind `accurate`: the encoder's logits plus those of its own copy of `fast`.

The two make different errors: `fast` knows rare words that WordPiece splits into fragments.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from patentstream_models.classifier.accurate.encoder import Encoder
from patentstream_models.classifier.accurate.precision import Precision, best_precision
from patentstream_models.classifier.accurate.pretrained import Pretrained
from patentstream_models.classifier.fast import network as fast
from patentstream_models.classifier.network import Contrast
from patentstream_models.classifier.sequences import Sequences
from patentstream_models.columns.types import FloatMatrix
from patentstream_models.names import CPU
from patentstream_models.networks import Tensors
from patentstream_models.networks.devices import to_device, to_host
from patentstream_models.networks.forward import Arrays, linear, on_device
from patentstream_models.repository.store import Weights

ENCODER = "encoder."
"""The prefix of the encoder's tensors in the stored weights."""


class AccurateNetwork:
    def __init__(
        self,
        weights: Weights,
        pretrained: Pretrained,
        device: str = CPU,
        precision: Precision | None = None,
    ) -> None:
        config, stored = weights.config, weights.tensors.items()
        trained = {name.removeprefix(ENCODER): t for name, t in stored if name.startswith(ENCODER)}
        encoder = Encoder(pretrained, len(config["labels"]), config["rank"])
        encoder.load_state_dict(encoder.state_dict() | on_device(trained, CPU))
        encoder.freeze(precision or best_precision(torch.device(device)))
        self.encoder = encoder.to(device)
        self._device = device
        self._terms = on_device(fast.parameters_of(weights, for_torch=True), device)
        # In float64, for the reason that `Float64Linear` gives.
        self._head = {name: self._terms[name].double() for name in ("head.weight", "head.bias")}

    def logits(self, inputs: Tensors) -> FloatMatrix:
        of_terms = self._logits_of_terms(self._bags(inputs))
        return to_host(self.encoder.logits(_pieces(inputs)) + of_terms.cpu())

    def explained(self, inputs: Tensors, contrast: Contrast, by_gradient: bool = False) -> Tensors:
        encoder, bags = self.encoder, self._bags(inputs)
        explain = encoder.gradient_times_input if by_gradient else encoder.relevance
        logits, of_pieces = self._logits_of_terms(bags), np.zeros(len(inputs["piece"]), np.float32)
        for rows, pieces in _pieces(inputs).batches(encoder.tokens_per_batch):
            at = to_device(rows, self._device)
            embedded, of_terms = encoder.embed(pieces), logits[at]
            of_encoder, per_token = explain(embedded, partial(_contrast_of_sum, contrast, of_terms))
            logits[at] = of_encoder + of_terms
            of_pieces[pieces.word] = to_host(per_token)[embedded.inside]
        return {
            "logits": to_host(logits),
            "relevance": to_host(fast.relevance(self._terms, bags, contrast(logits))),
            "piece_relevance": of_pieces,
        }

    def _bags(self, inputs: Tensors) -> Arrays:
        return on_device({name: inputs[name] for name in ("term", "weight", "sizes")}, self._device)

    def _logits_of_terms(self, bags: Arrays) -> Tensor:
        logits: Tensor = linear(self._head, "head", fast.embed(self._terms, bags).double())
        return logits.float()


def _pieces(inputs: Tensors) -> Sequences:
    """`word` holds each token's own index, so that its relevance can be put back after batching."""
    piece = inputs["piece"]
    return Sequences(piece, np.arange(len(piece)), inputs["piece_weight"], inputs["piece_sizes"])


def _contrast_of_sum(contrast: Contrast, some: Tensor, others: Tensor) -> Tensor:
    weights: Tensor = contrast(some + others)
    return weights
