"""Classifies a batch of filings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from patentstream_models import store
from patentstream_models.classifier.explain import strongest_words
from patentstream_models.classifier.features import passages
from patentstream_models.cpc import SECTION_LABELS
from patentstream_models.enrichment.classification import (
    Classification,
    Explanation,
    Section,
    Subclass,
    Word,
)
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingText
from patentstream_models.store import Weights
from patentstream_models.text.network import BagNetwork
from patentstream_models.text.vocabulary import Floats

TOP_SUBCLASSES = 5
# Stop words count as unknown, so English patent text lies around 0.6.
_MIN_KNOWN_SHARE = 0.25
_FEW_WORDS = 15
_RIVAL_TEMPERATURE = 3.0


class Classifier:
    def __init__(self, weights: Weights) -> None:
        self.version = weights.version
        self.network = BagNetwork.from_weights(weights)
        self._set_threshold: float = weights.config["set_threshold"]
        self._sections = list(SECTION_LABELS)
        self._section_of = np.array([self._sections.index(code[0]) for code in self.network.labels])

    def predict(self, filings: Sequence[FilingText]) -> list[Answer[Classification]]:
        vocabulary = self.network.vocabulary
        documents = [passages(filing) for filing in filings]
        tokens = vocabulary.tokenise(documents)
        bags = vocabulary.bag(tokens)
        logits = self.network(bags)
        relevance = self.network.relevance(bags, best_against_rest(logits))
        words = strongest_words(documents, vocabulary, tokens, bags, relevance)
        known = np.bincount(tokens.document, minlength=len(filings))
        return [
            self._answer(*each)
            for each in zip(
                logits.softmax(1).numpy(), words, known, tokens.words_per_document, strict=True
            )
        ]

    def _answer(
        self, probabilities: Floats, words: list[Word], known: int, total: int
    ) -> Answer[Classification]:
        answer = Answer[Classification](version=self.version)
        if not total:
            answer.warnings = ["there is no title, abstract or claim to read"]
        elif known < _MIN_KNOWN_SHARE * total:
            answer.warnings = ["too few of the words are known; the model reads English"]
        else:
            answer.part = self._classification(probabilities, words)
            if total < _FEW_WORDS:
                answer.warnings = ["the text is short, so the class is less sure than it looks"]
        return answer

    def _classification(self, probabilities: Floats, words: list[Word]) -> Classification:
        labels = self.network.labels
        ranked = np.argsort(-probabilities, kind="stable")
        set_size = max(1, int(np.count_nonzero(probabilities >= self._set_threshold)))
        by_section = np.bincount(self._section_of, probabilities)
        section = self._sections[by_section.argmax()]
        return Classification(
            section=Section(
                code=section, label=SECTION_LABELS[section], probability=round(by_section.max(), 4)
            ),
            subclasses=[
                Subclass(code=labels[at], probability=round(float(probabilities[at]), 4))
                for at in ranked[:TOP_SUBCLASSES]
            ],
            prediction_set=[labels[at] for at in ranked[:set_size]],
            explanation=Explanation(target=labels[ranked[0]], words=words),
        )


def load_classifier(root: Path | None = None) -> Classifier:
    return Classifier(store.load("classifier", root))


def best_against_rest(logits: Tensor) -> Tensor:
    """The best class against its rivals, which count by how close they come.

    Softened, since against the runner-up alone the words that both share would vanish.
    """
    best = logits.argmax(1, keepdim=True)
    rivals = (logits.scatter(1, best, -torch.inf) / _RIVAL_TEMPERATURE).softmax(1)
    return (-rivals).scatter(1, best, 1.0)
