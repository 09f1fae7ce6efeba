"""Trains `accurate`: the encoder and a copy of `fast` separately, then their ensemble weights."""

import torch
from torch import nn

from patentstream_models.classifier.accurate.encoder import Encoder
from patentstream_models.classifier.accurate.network import ENCODER
from patentstream_models.classifier.accurate.pretrained import Pretrained
from patentstream_models.classifier.accurate.reader import WordPieceReader
from patentstream_models.classifier.features import STOP_WORDS, read
from patentstream_models.classifier.loading import uncalibrated
from patentstream_models.repository.store import Weights
from patentstream_models.training.classifier import fit_fast as fast
from patentstream_models.training.classifier.examples import Corpus
from patentstream_models.training.classifier.fine_tuning import tune
from patentstream_models.training.classifier.fit_calibration import logits_of, main_columns
from patentstream_models.training.common import Track, arrays_of
from patentstream_models.training.optimisers import minimise

_LORA_RANK = 32


def fit(corpus: Corpus, track: Track, pretrained: Pretrained, device: str) -> Weights:
    encoder = Encoder(pretrained, len(corpus.labels) + 1, _LORA_RANK)
    pieces = WordPieceReader(pretrained.tokenizer, STOP_WORDS)
    tune(encoder.to(device), pieces(corpus.words), corpus, track)
    terms = fast.fit(corpus, track)

    rows, truth = corpus.validation, main_columns(corpus.labels, corpus.validation)
    both = encoder.logits(pieces(read(rows))), logits_of(uncalibrated("fast", terms), rows)
    logits = torch.stack(both, -1)[:, :-1]
    loss = nn.CrossEntropyLoss(ignore_index=-1, reduction="sum")
    of_encoder, of_terms = minimise(lambda shares: loss(logits @ shares, truth), [0.5, 0.5])
    for name, parameter in encoder.head.named_parameters("head"):
        parameter.data *= of_encoder
        terms.tensors[name] *= of_terms

    trained = {ENCODER + name: each.half() for name, each in encoder.trained_tensors().items()}
    config = terms.config | {"rank": _LORA_RANK, "ignored": sorted(STOP_WORDS)}
    return Weights(terms.tensors | arrays_of(trained), config, encoder=pretrained.origin)
