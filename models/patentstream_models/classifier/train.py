"""Trains the classifier on files that differ in text, selection and label order.

The first file stands for the live stream: it lists the main code first, and it gives the class
prior and the validation rows. In the others the codes are a set.
"""

import re
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from patentstream_models.classifier.evaluate import evaluate, labels_of
from patentstream_models.classifier.features import STOP_WORDS, passages
from patentstream_models.filing import TrainingRow
from patentstream_models.text.network import BagNetwork
from patentstream_models.text.vocabulary import Document, Ints, Vocabulary
from patentstream_models.training import (
    Sources,
    Track,
    Trained,
    is_held_out,
    require_split,
    title_key,
)

RANK = 96
MAX_WORDS = 30_000
MAX_PAIRS = 35_000
SET_COVERAGE = 0.9
# How often a row is seen. Bare titles are many and say little.
_DRAWS_STREAM, _DRAWS_TEXT, _DRAWS_TITLE = 30.0, 6.0, 3.0
_PRIOR_STRENGTH = 0.8
_KIND_CODE = re.compile(r"(?<=\d)[A-Z]\d?$")


class _Example(NamedTuple):
    source: int
    document: Document
    target: dict[str, float]
    draws: float


def train(sources: Sources, track: Track) -> Trained:
    torch.manual_seed(0)
    examples, validation = _collect(sources)
    require_split(examples, validation, "rows with text and `cpc` or `ipc`")
    documents = [example.document for example in examples]
    vocabulary = Vocabulary.fit(documents, STOP_WORDS, MAX_WORDS, MAX_PAIRS)
    labels = sorted({label for example in examples for label in example.target})
    column = {label: at for at, label in enumerate(labels)}
    source_of = torch.tensor([example.source for example in examples])
    priors = _log_priors(examples, column, len(sources))

    def loss(logits: Tensor, rows: Ints) -> Tensor:
        targets = np.zeros((len(rows), len(labels)), np.float32)
        for target, row in zip(targets, rows, strict=True):
            for label, share in examples[row].target.items():
                target[column[label]] = share
        # Each file's own class mix is given, so the words need not learn how it was selected.
        return functional.cross_entropy(logits + priors[source_of[rows]], torch.from_numpy(targets))

    network = BagNetwork(vocabulary, labels, RANK)
    draws = np.array([example.draws for example in examples])
    network.fit(vocabulary.encode(documents), loss, draws, track)
    network.head.bias.add_(priors[0])

    scored = [row for row in validation if labels_of(row)[0] in column]
    require_split(examples, scored, "rows of a subclass that was trained")
    bags = vocabulary.encode([passages(row) for row in scored])
    truth = torch.tensor([column[labels_of(row)[0]] for row in scored])
    network.calibrate(bags, truth)
    weights = network.to_weights()
    true_probability = network(bags).softmax(1)[torch.arange(len(scored)), truth]
    weights.config["set_threshold"] = _conformal_threshold(true_probability, len(validation))
    return Trained(weights, evaluate(weights, validation))


def _collect(sources: Sources) -> tuple[list[_Example], list[TrainingRow]]:
    examples, validation = [], []
    numbers_seen, held_out_titles = set(), set()
    for source, rows in enumerate(sources):
        for row in rows:
            number, codes = _KIND_CODE.sub("", row.id), labels_of(row)
            if number in numbers_seen or not codes or not (row.title or row.abstract or row.claims):
                continue
            numbers_seen.add(number)
            if source == 0 and is_held_out(row):
                validation.append(row)
                held_out_titles.add(title_key(row))
            elif title_key(row) not in held_out_titles:
                examples.append(_example(source, row, codes))
    return examples, validation


def _example(source: int, row: TrainingRow, codes: list[str]) -> _Example:
    if source == 0:
        codes = codes + codes[:1] * len(codes)  # half of the target goes to the main code
        draws = _DRAWS_STREAM
    else:
        draws = _DRAWS_TEXT if row.abstract or row.claims else _DRAWS_TITLE
    target = {code: codes.count(code) / len(codes) for code in codes}
    return _Example(source, passages(row), target, draws)


def _log_priors(examples: list[_Example], column: dict[str, int], sources: int) -> Tensor:
    counts = np.full((sources, len(column)), 0.5, np.float32)
    for example in examples:
        for label, share in example.target.items():
            counts[example.source, column[label]] += share
    return _PRIOR_STRENGTH * torch.from_numpy(counts / counts.sum(1, keepdims=True)).log()


def _conformal_threshold(true_probability: Tensor, rows: int) -> float:
    """Split conformal prediction. Rows of a subclass never trained are misses at any threshold."""
    misses_allowed = int((rows + 1) * (1 - SET_COVERAGE)) - 1 - (rows - len(true_probability))
    return float(true_probability.sort().values[max(0, misses_allowed)])
