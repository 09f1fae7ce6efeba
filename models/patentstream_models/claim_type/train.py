"""Teaches the claim model with the rules' labels, the type word being hidden from it."""

from itertools import chain
from typing import get_args

import numpy as np
import torch
from torch.nn import functional

from patentstream_models.claim_type.evaluate import evaluate, rule_labelled
from patentstream_models.claim_type.features import passages
from patentstream_models.enrichment.claims import ClaimType
from patentstream_models.text.network import BagNetwork
from patentstream_models.text.vocabulary import Vocabulary
from patentstream_models.training import Sources, Track, Trained, is_held_out, require_split

RANK = 16
MAX_WORDS = 8_000
MAX_PAIRS = 12_000
EPOCHS = 6.0


def train(sources: Sources, track: Track) -> Trained:
    torch.manual_seed(0)
    rows = list({row.id: row for row in chain.from_iterable(sources)}.values())
    validation = [row for row in rows if is_held_out(row)]
    examples = list(rule_labelled(row for row in rows if not is_held_out(row)))
    held_out = list(rule_labelled(validation))
    require_split(examples, held_out, "claims that a rule settles")

    labels = list(get_args(ClaimType))
    documents = [passages(opening) for opening, _ in examples]
    vocabulary = Vocabulary.fit(documents, (), MAX_WORDS, MAX_PAIRS)
    truth = torch.tensor([labels.index(label) for _, label in examples])
    network = BagNetwork(vocabulary, labels, RANK)
    network.fit(
        vocabulary.encode(documents),
        lambda logits, chosen: functional.cross_entropy(logits, truth[chosen]),
        np.full(len(examples), EPOCHS),
        track,
    )
    network.calibrate(
        vocabulary.encode([passages(opening) for opening, _ in held_out]),
        torch.tensor([labels.index(label) for _, label in held_out]),
    )
    weights = network.to_weights()
    return Trained(weights, evaluate(weights, validation))
