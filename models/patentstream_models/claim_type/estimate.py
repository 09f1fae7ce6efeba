"""Turns the network's logits into one or two types for each claim, with their probabilities."""

from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.features import Questions, WordIds
from patentstream_models.claim_type.network import KIND, load_network
from patentstream_models.claim_type.types import TYPES
from patentstream_models.columns.arrays import softmax
from patentstream_models.columns.types import DoubleMatrix, FloatMatrix, IntMatrix, Ints
from patentstream_models.errors import ModelFilesError
from patentstream_models.events.claims import TypeProbability
from patentstream_models.names import CPU
from patentstream_models.networks import Network
from patentstream_models.repository.store import Weights

SECOND_TYPE_FROM = 0.25


class Estimates(NamedTuple):
    """The two likeliest types of each claim."""

    types: IntMatrix
    probabilities: DoubleMatrix
    sizes: Ints
    """How many of the two types are reported: 1 or 2."""

    def objects(self) -> list[list[TypeProbability]]:
        """The estimates as pydantic objects, for evaluation."""
        return [
            [TypeProbability(type=TYPES[types[at]], probability=chances[at]) for at in range(size)]
            for types, chances, size in zip(*(column.tolist() for column in self), strict=True)
        ]


class Estimator:
    def __init__(self, weights: Weights, network: Network | None = None) -> None:
        """Unless a `network` is given, the weights run on the CPU in this process."""
        if (kind := weights.config["kind"]) != KIND:
            raise ModelFilesError(f"the claim model is a {kind}, which needs a later patentstream")
        self.network = network or load_network(weights, CPU)
        self._numbers = WordIds(weights.config["words"], weights.config["variant"])
        self._in_type_order = [weights.config["labels"].index(each) for each in TYPES]

    def logits(self, questions: Questions) -> FloatMatrix:
        """The logit is minus infinity for each type that the claim's wording rules out."""
        logits = self.network({"words": self._numbers.encode(questions)})["logits"]
        return np.where(questions.possible, logits[:, self._in_type_order], np.float32(-np.inf))

    def estimate(self, questions: Questions) -> Estimates:
        probabilities = softmax(logits := self.logits(questions))
        types = (-logits).argsort(1, kind="stable")[:, :2]
        best = probabilities[np.arange(len(types))[:, None], types].astype(np.float64)
        # A claim that offers two types, "A method and apparatus", is given both.
        has_second = (best[:, 1] >= SECOND_TYPE_FROM) | (questions.possible.sum(1) == 2)
        return Estimates(types, best.round(4), 1 + has_second)
