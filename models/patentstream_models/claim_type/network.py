"""The claim-type network: embeddings learned from scratch, one transformer block, a dense layer.

The block is torch's `TransformerEncoderLayer`, with the same parameter names. Activations are
transposed, a column for each word, because numpy is faster along a long last axis. Padding is
computed and then masked, which wastes little: most claims fill their row.
"""

import numpy as np

from patentstream_models.columns.arrays import Array, library_of, relu, transposed
from patentstream_models.names import CPU
from patentstream_models.networks import Input, Network, Output, Signature, Tensors
from patentstream_models.networks.forward import Arrays, linear, placed
from patentstream_models.repository.store import Weights

KIND = "transformer"
HEADS = 2
PADDING = 0

SIGNATURE = Signature(
    inputs={"words": Input("int64", dimensions=2)},
    outputs={"logits": Output("float32", dimensions=2, rows_of="words")},
)
"""A row for each claim. The width of `words` depends on the model alone."""

# Bounds the memory that attention takes.
_CLAIMS_AT_ONCE_ON_CPU, _CLAIMS_AT_ONCE_ON_GPU = 128, 2_048
_NORM_EPSILON = 1e-5
# Clipping attention scores keeps `exp` finite more cheaply than subtracting each row's maximum.
_MAX_SCORE = 60.0  # far above any trained score


def load_network(weights: Weights, device: str) -> Network:
    parameters = {name: np.asarray(each, np.float32) for name, each in weights.tensors.items()}
    network = placed(forward, parameters, device)
    size = _CLAIMS_AT_ONCE_ON_CPU if device == CPU else _CLAIMS_AT_ONCE_ON_GPU

    def in_chunks(inputs: Tensors) -> Tensors:
        words = inputs["words"]
        chunks = [network({"words": words[at : at + size]}) for at in range(0, len(words), size)]
        return {"logits": np.concatenate([each["logits"] for each in chunks])}

    return in_chunks


def forward(parameters: Arrays, inputs: Arrays) -> Arrays:
    return {"logits": linear(parameters, "head", encode(parameters, inputs["words"]))}


def encode(parameters: Arrays, words: Array) -> Array:
    """A vector for each claim: the mean of the block's output over its words."""
    claims, places = words.shape
    embedded = parameters["words"][words] + parameters["positions"][:places]
    present = library_of(words).ones_like(embedded[:, :, :1]) * (words != PADDING)[:, :, None]
    hidden = transposed(embedded.reshape(claims * places, -1))

    attended = _dense(parameters, "self_attn.out_proj.", _attention(parameters, hidden, present))
    attended += hidden
    hidden = _norm(parameters, "norm1.", attended)
    widened = relu(_dense(parameters, "linear1.", hidden))
    hidden = _norm(parameters, "norm2.", hidden + _dense(parameters, "linear2.", widened))

    sums = hidden.reshape(-1, claims, places).swapaxes(0, 1) @ present
    return sums[:, :, 0] / present.sum(1)


def _attention(parameters: Arrays, hidden: Array, present: Array) -> Array:
    claims, places, _ = present.shape
    projected = _dense(parameters, "self_attn.in_proj_", hidden)
    # Each of the three is indexed by head, claim, feature and place.
    query, key, value = projected.reshape(3, HEADS, -1, claims, places).swapaxes(2, 3)
    scores = key.swapaxes(2, 3) @ (query * query.shape[2] ** -0.5)
    weights = library_of(scores).exp(scores.clip(-_MAX_SCORE, _MAX_SCORE))
    mask = present.swapaxes(1, 2)
    mixed = ((value * mask) @ weights) / (mask @ weights)  # the softmax, without the padding
    return mixed.swapaxes(1, 2).reshape(hidden.shape)


def _dense(parameters: Arrays, layer: str, hidden: Array) -> Array:
    output = parameters[f"block.{layer}weight"] @ hidden
    output += parameters[f"block.{layer}bias"][:, None]
    return output


def _norm(parameters: Arrays, layer: str, hidden: Array) -> Array:
    centred = hidden - hidden.sum(0) / len(hidden)
    variance = (centred * centred).sum(0) / len(hidden)
    output = centred * (variance + _NORM_EPSILON) ** -0.5
    output *= parameters[f"block.{layer}weight"][:, None]
    output += parameters[f"block.{layer}bias"][:, None]
    return output
