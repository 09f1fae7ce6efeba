"""The deletion test: whether an explanation names the words that the model depends on.

All occurrences of each word are deleted, in the order in which a method ranks the words. The faster
the best subclass's probability falls, the more faithful the ranking is.
"""

import numpy as np

from patentstream_models.classifier.features import STOP_WORDS
from patentstream_models.classifier.predict import LocalClassifier
from patentstream_models.columns.arrays import softmax
from patentstream_models.columns.ragged import entries_of, places_within, rows_of
from patentstream_models.columns.types import FloatMatrix, Floats, Ints
from patentstream_models.text.scanning import keys_of
from patentstream_models.text.words import Words
from patentstream_models.training.common import Track

DELETED = (0, 1, 2, 3, 5, 7, 10, 15, 20)
RELEVANCE, GRADIENT, OCCLUSION, RANDOM = "relevance", "gradient_x_input", "occlusion", "random"


def deletion_curves(
    classifier: LocalClassifier, words: Words, track: Track
) -> dict[str, list[float]]:
    """For each method, the mean probability of the target after each count in DELETED."""
    model = classifier.uncalibrated
    target = _probabilities(classifier, words).argmax(1)
    # The occlusion and random baselines skip stop words, which no network reads.
    is_read = ~np.isin(words.distinct.key, keys_of(STOP_WORDS))
    scores = {
        RELEVANCE: model.relevance(words, classifier.contrast),
        OCCLUSION: _occlusion(classifier, words, target, np.flatnonzero(is_read), track),
        GRADIENT: model.relevance(words, classifier.contrast, by_gradient=True),
        RANDOM: np.random.default_rng(0).random(len(is_read), np.float32) + is_read,
    }
    whole = float(_chance(classifier, words, target).mean())
    curves = {}
    for method, score in scores.items():
        rank = _ranks(words, score)[words.distinct.of_word]
        left = (words.where(rank >= count) for count in DELETED[1:])
        curves[method] = [whole, *(float(_chance(classifier, w, target).mean()) for w in left)]
    return curves


def _ranks(words: Words, scores: Floats) -> Ints:
    """For each distinct word, how many words of its document have a higher score."""
    sizes, rank = words.distinct.sizes, np.empty(len(scores), np.int64)
    rank[np.lexsort((-scores, rows_of(sizes)))] = places_within(sizes)
    return rank


def _probabilities(classifier: LocalClassifier, words: Words) -> FloatMatrix:
    logits = classifier.uncalibrated.logits(words)[:, :-1]
    probabilities: FloatMatrix = softmax(logits * classifier.calibration.usual.scale)
    return probabilities


def _chance(classifier: LocalClassifier, words: Words, target: Ints) -> Floats:
    return _probabilities(classifier, words)[np.arange(len(target)), target]


def _occlusion(
    classifier: LocalClassifier, words: Words, target: Ints, candidates: Ints, track: Track
) -> Floats:
    """Deletes each candidate word alone. The more the probability falls, the higher its score."""
    of_word, document_of = words.distinct.of_word, rows_of(words.distinct.sizes)
    scores = np.full(len(document_of), -np.inf, np.float32)
    for document in track(range(words.documents)):
        own = candidates[document_of[candidates] == document]
        same = np.full(len(own), document)
        copies = words.rows(same)
        kept = of_word[entries_of(words.sizes, same)] != own.repeat(copies.sizes)
        scores[own] = -_chance(classifier, copies.where(kept), target[same])
    return scores
