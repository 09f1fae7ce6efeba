"""The bag-of-words network behind the classifier's interface."""

from typing import Self

from torch import Tensor

from patentstream_models.classifier.network import Contrast
from patentstream_models.store import Weights
from patentstream_models.text.network import BagNetwork
from patentstream_models.text.words import Floats, Words


class FastNetwork:
    rows_per_call = 1_024

    def __init__(self, linear: BagNetwork) -> None:
        self.linear = linear
        self.labels = linear.labels

    def outputs(self, words: Words) -> Tensor:
        outputs: Tensor = self.linear(self.linear.vocabulary.bag(words)[0])
        return outputs

    def explained(
        self, words: Words, contrast: Contrast, by_gradient: bool = False
    ) -> tuple[Tensor, Floats]:
        """In a linear model, relevance and gradient times input are one and the same."""
        bags, origins = self.linear.vocabulary.bag(words)
        outputs = self.linear(bags)
        return outputs, origins.spread(self.linear.relevance(bags, contrast(outputs)), len(words))

    def to_weights(self) -> Weights:
        return self.linear.to_weights()

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        return cls(BagNetwork.from_weights(weights))
