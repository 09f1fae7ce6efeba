"""Classifies a batch of filings: screens the text, runs the network, calibrates and explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np

from patentstream_models.classifier.calibration import Calibration
from patentstream_models.classifier.explain import strongest_words
from patentstream_models.classifier.network import Reader, Uncalibrated, best_against_rest
from patentstream_models.classifier.screen import VERDICTS, Judgement, Screen, Verdict
from patentstream_models.columns.arrays import sigmoid, softmax
from patentstream_models.columns.nested import Choices, Column, Lists, NotFiniteError, Objects
from patentstream_models.columns.ragged import largest, offsets_of, ranges, rows_of
from patentstream_models.columns.types import Doubles, FloatMatrix, Floats, Ints
from patentstream_models.events.filing import FilingText
from patentstream_models.features.classes import PredictedClasses
from patentstream_models.features.part import Part
from patentstream_models.features.table import Table
from patentstream_models.networks import Network
from patentstream_models.patents.cpc import SECTION_LABELS, SUBCLASS_LABELS
from patentstream_models.repository.store import Weights

TOP_SUBCLASSES = 5
_SECTIONS = list(SECTION_LABELS)
_SECTION_CODES, _SECTION_NAMES = Choices(_SECTIONS), Choices(list(SECTION_LABELS.values()))
_NULL = Choices([None])
_UNREADABLE = (Verdict.EMPTY, Verdict.FOREIGN, Verdict.NOT_A_PATENT)
_UNSURE = (Verdict.DOUBTFUL, Verdict.TOO_SHORT)


class Ranking(NamedTuple):
    predicted: PredictedClasses
    section: Ints
    section_probability: Doubles
    prediction_set: Ints
    """The indices into `predicted.codes` of each filing's conformal set, concatenated."""
    set_sizes: Ints


@dataclass(kw_only=True)
class ClassifierPart(Part):
    ranking: Ranking


class Classifier:
    def __init__(
        self, weights: Weights, reader: Reader, network: Network, rows_per_call: int
    ) -> None:
        self.version = weights.version
        self.reader = reader
        self.network = network
        self.rows_per_call = rows_per_call
        self.calibration = Calibration(**weights.config["calibration"])
        self.screen = Screen(**weights.config["screen"])
        self.subclasses: list[str] = weights.config["labels"][:-1]  # the last is the climate tag
        self._codes = Choices(self.subclasses)
        self._labels = Choices(list(map(SUBCLASS_LABELS.get, self.subclasses)))
        self._places = {code: place for place, code in enumerate(self.subclasses)}
        in_section = [[code[0] == section for section in _SECTIONS] for code in self.subclasses]
        self._in_section = np.array(in_section, np.float32)

    def predict(self, table: Table) -> ClassifierPart:
        words = table.words
        judgement, reading = self.screen.judge(words), self.reader(words)
        outputs = self.network(reading.tensors)
        scale, threshold = self._scaling(judgement)
        ranking = self._rank(outputs["logits"], judgement, scale, threshold)
        relevance = reading.relevance(outputs) * scale.repeat(words.distinct.sizes)
        _, best, probability, answered = ranking.predicted
        columns: Objects = {
            "section": {
                "code": _SECTION_CODES[ranking.section],
                "label": _SECTION_NAMES[ranking.section],
                "probability": ranking.section_probability,
            },
            "subclasses": Lists(
                np.full(len(table), best.shape[1]),
                {
                    "code": self._codes[best.ravel()],
                    "label": self._labels[best.ravel()],
                    "probability": probability.ravel(),
                },
            ),
            "prediction_set": Lists(ranking.set_sizes, self._codes[ranking.prediction_set]),
            "climate_probability": self._climate(outputs["logits"]),
            "unknown_word_share": judgement.unknown_word_share,
            "explanation": {"target": self._codes[best[:, 0]], **strongest_words(table, relevance)},
        }
        readings = {
            "section": ranking.section.astype(np.float64),
            "confidence": probability[:, 0],
            "unknown_words": judgement.unknown_word_share,
        }
        verdicts = enumerate(map(VERDICTS.__getitem__, judgement.verdict.tolist()))
        warnings = {row: [each.value] for row, each in verdicts if each is not Verdict.SOUND}
        return ClassifierPart(answered, columns, warnings, readings, ranking=ranking)

    def classes(self, filings: Sequence[FilingText]) -> PredictedClasses:
        """The best subclasses of one filing or more, predicted in batches."""
        tables = map(Table, batched(filings, 256))
        return PredictedClasses.joined([self.predict(each).ranking.predicted for each in tables])

    def agreement(self, ranking: Ranking, office: list[str]) -> dict[str, Doubles]:
        """By level: 1 where we agree with the office, 0 where not, NaN if either has no class.

        The classifier never sees a filing's codes, so the mean of a column is its live accuracy.
        """
        subclass = np.array([self._places.get(code, -1) for code in office])
        section = np.array([_SECTIONS.index(code[0]) if code else -1 for code in office])
        is_best = ranking.predicted.best == subclass[:, None]
        row = rows_of(ranking.set_sizes)
        agrees = {
            "section": section == ranking.section,
            "subclass": is_best[:, 0],
            "best_five": is_best.any(1),
            "prediction_set": np.bincount(row, ranking.prediction_set == subclass[row]),
        }
        unknown = np.where(ranking.predicted.answered & (section >= 0), 0, np.nan)
        return {level: each + unknown for level, each in agrees.items()}

    def _scaling(self, judgement: Judgement) -> tuple[Floats, Doubles]:
        """For each filing, the inverse of the temperature and the prediction set's threshold."""
        usual, short = self.calibration.usual, self.calibration.short
        is_sound = judgement.is_any(Verdict.SOUND)
        scale = np.where(is_sound, usual.scale, short.scale).astype(np.float32)
        return scale, np.where(is_sound, usual.set_threshold, short.set_threshold)

    def _rank(
        self, logits: FloatMatrix, judgement: Judgement, scale: Floats, threshold: Doubles
    ) -> Ranking:
        probabilities = softmax(logits[:, :-1] * scale[:, None])
        filings, subclasses = probabilities.shape
        discount = np.where(judgement.is_any(*_UNSURE), 0.5, 1.0)[:, None]
        by_section = np.minimum(probabilities @ self._in_section * discount, 1)
        if np.isnan(by_section).any():  # there would be no best five
            raise NotFiniteError

        set_sizes = np.maximum(1, np.count_nonzero(probabilities >= threshold[:, None], axis=1))
        top = min(TOP_SUBCLASSES, subclasses)
        flat, wanted = probabilities.ravel(), np.maximum(set_sizes, top)
        ranked, _ = largest(flat, np.full(filings, subclasses), wanted, 0.0)
        starts = offsets_of(wanted)[:-1]
        best = ranked[starts[:, None] + np.arange(top)]
        answered = ~judgement.is_any(*_UNREADABLE)
        return Ranking(
            PredictedClasses(
                self.subclasses, best % subclasses, (flat[best] * discount).round(4), answered
            ),
            by_section.argmax(1),
            by_section.max(1).round(4),
            ranked[ranges(starts, set_sizes)] % subclasses,
            set_sizes,
        )

    def _climate(self, logits: FloatMatrix) -> Column:
        if not (platt := self.calibration.climate):
            return _NULL.repeat(len(logits))
        tagged: Doubles = sigmoid(platt.slope * logits[:, -1].astype(np.float64) + platt.intercept)
        return tagged.round(4)


class LocalClassifier(Classifier):
    """A classifier whose network is in this process, so that evaluation can call it directly."""

    def __init__(self, weights: Weights, model: Uncalibrated, rows_per_call: int = 256) -> None:
        scale = Calibration(**weights.config["calibration"]).usual.scale
        self.uncalibrated = model
        self.contrast = partial(best_against_rest, scale=scale)
        """The weighted sum of logits that the words' relevance explains."""
        network = partial(model.network.explained, contrast=self.contrast)
        super().__init__(weights, model.reader, network, rows_per_call)
