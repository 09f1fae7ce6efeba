"""The loss of every kind of classifier: the main subclass, and in the last output the Y02 tag."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from patentstream_models.columns.types import Floats, Ints
from patentstream_models.training.classifier.examples import Corpus

_PRIOR_STRENGTH = 0.8
_CLIMATE_WEIGHT = 0.5


class Objective:
    """Adds each file's class prior to the logits (logit adjustment), so words need not learn it."""

    def __init__(self, corpus: Corpus, draws: Floats) -> None:
        self._corpus = corpus
        self._source = torch.from_numpy(corpus.source)
        self._priors = _PRIOR_STRENGTH * self._class_shares(draws).log()
        self._tagged = torch.from_numpy(corpus.tagged)
        self._tag_priors = torch.from_numpy(_tag_log_odds(corpus))
        self.serving_bias = functional.pad(self._priors[0], (0, 1))
        """The stream's log class prior, which is added to the output bias after training."""

    def __call__(self, outputs: Tensor, rows: Ints) -> Tensor:
        log_chance = (outputs[:, :-1] + self._priors[self._source[rows]]).log_softmax(1)
        of_codes = log_chance.gather(1, self._corpus.target_label[rows])
        subclass = -(of_codes * self._corpus.target_share[rows]).sum(1)
        tagged = self._tagged[rows]
        climate = functional.binary_cross_entropy_with_logits(
            outputs[:, -1] + self._tag_priors[rows], tagged.nan_to_num(), reduction="none"
        )
        return (subclass + _CLIMATE_WEIGHT * climate * ~tagged.isnan()).mean()

    def _class_shares(self, draws: Floats) -> Tensor:
        label, share = self._corpus.target_label, self._corpus.target_share
        most_drawn = np.zeros(self._corpus.source.max() + 1, np.float32)
        np.maximum.at(most_drawn, self._corpus.source, draws)
        weight = torch.from_numpy(draws / most_drawn.clip(min=1e-9)[self._corpus.source])
        counts = torch.full((len(most_drawn), len(self._corpus.labels)), 0.5)
        counts.index_put_((self._source[:, None], label), share * weight[:, None], accumulate=True)
        return counts / counts.sum(1, keepdim=True)


def _tag_log_odds(corpus: Corpus) -> Floats:
    """The tag's prior for titles and for texts. Not by file, as one may have only tagged rows."""
    is_title = np.array([kind == "title" for kind in corpus.kind], np.int64)
    tagged, untagged = (np.bincount(is_title, corpus.tagged == value) + 1 for value in (1, 0))
    return np.asarray(np.log(tagged / untagged)[is_title], np.float32)
