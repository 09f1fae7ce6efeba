"""The interface of the kinds of classifier. They share calibration, screening and explanations.

Each kind has a reader, which turns words into tensors on the host, and a network, which may run in
another process.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from patentstream_models.columns.arrays import Array, library_of, softmax
from patentstream_models.columns.types import FloatMatrix, Floats
from patentstream_models.networks import Input, Output, Signature, Tensors
from patentstream_models.text.words import Words

CLIMATE = "Y02"
"""The label of the network's last output, the climate tag. The others are subclasses."""

SIGNATURE = Signature(
    inputs={
        # Each filing's bag of terms or, for the paper's networks, its words in order.
        "term": Input("int64"),
        "sizes": Input("int64"),
        "weight": Input("float32", optional=True),
        # For `accurate`, each filing's WordPiece tokens.
        "piece": Input("int64", optional=True),
        "piece_weight": Input("float32", optional=True),
        "piece_sizes": Input("int64", optional=True),
        # For the paper's networks, each word's character n-grams.
        "ngram": Input("int64", optional=True),
        "ngram_sizes": Input("int64", optional=True),
    },
    outputs={
        "logits": Output("float32", 2, rows_of="sizes"),
        "relevance": Output("float32", 1, rows_of="term"),
        "piece_relevance": Output("float32", 1, rows_of="piece"),
    },
)

_RIVAL_TEMPERATURE = 2.0
_NEVER = -1e9

Contrast = Callable[[Array], Array]
"""Relevance explains a weighted sum of the logits. A contrast gives each row those weights."""


class NetworkInput(NamedTuple):
    tensors: Tensors
    relevance: Callable[[Tensors], Floats]
    """Maps the network's outputs back to the relevance of each distinct word."""


Reader = Callable[[Words], NetworkInput]


class LocalNetwork(Protocol):
    """A network in this process. Its inputs and outputs are numpy arrays, whatever its device."""

    def logits(self, inputs: Tensors) -> FloatMatrix:
        """Documents by labels. A document's logits do not depend on the rest of the batch."""

    def explained(self, inputs: Tensors, contrast: Contrast, by_gradient: bool = False) -> Tensors:
        """The outputs of `SIGNATURE`. `by_gradient` uses the baseline, gradient times input."""


class Uncalibrated(NamedTuple):
    """A reader with its network, as training and evaluation use them."""

    labels: list[str]
    reader: Reader
    network: LocalNetwork

    def logits(self, words: Words) -> FloatMatrix:
        return self.network.logits(self.reader(words).tensors)

    def relevance(self, words: Words, contrast: Contrast, by_gradient: bool = False) -> Floats:
        reading = self.reader(words)
        return reading.relevance(self.network.explained(reading.tensors, contrast, by_gradient))


def best_against_rest(logits: Array, scale: float = 1.0) -> Array:
    """A `Contrast`: the best subclass's logit minus a softmax-weighted mean of the other logits.

    The softmax is flattened: against the runner-up alone, words that support both would cancel out.
    """
    arrays = library_of(logits)
    softened = logits * (scale / _RIVAL_TEMPERATURE)
    softened[:, -1] = _NEVER  # the climate tag is no rival
    is_best = softened == arrays.amax(softened, 1)[:, None]
    return -softmax(arrays.where(is_best, _NEVER, softened)) + is_best
