"""The network of `fast`, a low-rank linear model: summed term embeddings, then a dense layer."""

import numpy as np

from patentstream_models.classifier.network import Contrast
from patentstream_models.columns.arrays import Array, bag_products, bag_sums
from patentstream_models.columns.types import FloatMatrix
from patentstream_models.names import CPU
from patentstream_models.networks import Tensors
from patentstream_models.networks.forward import Arrays, linear, on_device, on_host
from patentstream_models.repository.store import Weights


def embed(parameters: Arrays, bags: Arrays) -> Array:
    weight = _scaled_weight(parameters, bags)
    return bag_sums(parameters["embedding"], bags["term"], weight, bags["sizes"], sparse=True)


def relevance(parameters: Arrays, bags: Arrays, contrast: Array) -> Array:
    """Each term's share of `contrast · logits`, less the bias.

    That is gradient times input, and exact, since the model is linear.
    """
    direction = contrast @ parameters["head.weight"]
    gradient = bag_products(parameters["embedding"], bags["term"], direction, bags["sizes"])
    return gradient * _scaled_weight(parameters, bags)


def _scaled_weight(parameters: Arrays, bags: Arrays) -> Array:
    """The embedding is stored as int8, with a scale for each term."""
    return bags["weight"] * parameters["embedding_scale"][bags["term"]]


def parameters_of(weights: Weights, for_torch: bool) -> Tensors:
    """For torch the int8 embedding becomes float32, since its `embedding_bag` takes no int8."""
    tensors = weights.tensors
    embedding = tensors["embedding"]
    return {
        "embedding": embedding.astype(np.float32) if for_torch else embedding,
        "embedding_scale": tensors["embedding_scale"].ravel(),
        "head.weight": tensors["head.weight"],
        "head.bias": tensors["head.bias"],
    }


class FastNetwork:
    def __init__(self, weights: Weights, device: str = CPU) -> None:
        self._parameters = parameters_of(weights, for_torch=device != CPU)
        self._device = device
        if device != CPU:
            self._parameters = on_device(self._parameters, device)

    def logits(self, inputs: Tensors) -> FloatMatrix:
        return self.explained(inputs, None)["logits"]

    def explained(
        self, inputs: Tensors, contrast: Contrast | None, by_gradient: bool = False
    ) -> Tensors:
        """`by_gradient` changes nothing: in a linear model, LRP equals gradient times input."""
        parameters, on_cpu = self._parameters, self._device == CPU
        bags = inputs if on_cpu else on_device(inputs, self._device)
        outputs = {"logits": linear(parameters, "head", embed(parameters, bags))}
        if contrast:
            outputs["relevance"] = relevance(parameters, bags, contrast(outputs["logits"]))
        return outputs if on_cpu else on_host(outputs)
