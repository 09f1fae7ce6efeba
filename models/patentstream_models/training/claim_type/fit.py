"""Fits one transformer, and calibrates its probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.claim_type.estimate import Estimator
from patentstream_models.claim_type.features import FIELD_WORDS, POSITIONS, UNKNOWN, WordIds
from patentstream_models.claim_type.network import HEADS, KIND, PADDING, encode
from patentstream_models.claim_type.types import TYPES, Shares, Variant
from patentstream_models.networks.forward import linear
from patentstream_models.repository.store import Weights
from patentstream_models.training.claim_type.examples import ClaimExample, questions_of
from patentstream_models.training.common import Track, arrays_of
from patentstream_models.training.optimisers import minimise, optimise

# On some ten thousand claims, a wider network or more epochs only overfit.
WIDTH = 32
EPOCHS = 3
MIN_STEPS = 80
MAX_WORDS = 12_000
BATCH_SIZE = 64
LEARNING_RATE = 0.003
WORD_DROPOUT = 0.3
HEAD_DROPOUT = 0.2
# Filings come without a title or an abstract too.
CONTEXT_DROPOUT = 0.2
# Most short claims are chemical, and brevity alone should not say `composition`.
SHORT_CLAIMS = 0.5


class Parameters(nn.Module):
    """Names and initialises the tensors that `network.forward` reads."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.empty(words, WIDTH))
        self.positions = nn.Parameter(torch.empty(POSITIONS, WIDTH))
        self.block = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0.0, batch_first=True)
        self.head = nn.Linear(WIDTH, len(TYPES))
        for embedding in self.words, self.positions:
            nn.init.normal_(embedding, std=0.02)


def fit(
    examples: Sequence[ClaimExample], variant: Variant, shares: Shares, track: Track
) -> Weights:
    torch.manual_seed(0)
    questions = questions_of(examples)
    numbers = WordIds.fit(questions, variant, MAX_WORDS)
    parameters = dict(Parameters(len(numbers)).named_parameters())
    rows, truth = torch.from_numpy(numbers.encode(questions)), _truth(examples)

    # Weighted sampling balances the types and keeps every claim. Undersampling to the rarest type,
    # as the paper does, would leave a few hundred.
    chance = 1 / truth.bincount()[truth] if shares == "balanced" else torch.ones(len(truth))
    steps = max(MIN_STEPS, EPOCHS * len(examples) // BATCH_SIZE)
    batches = chance.multinomial(steps * BATCH_SIZE, replacement=True).view(steps, -1)

    def loss_at(step: int) -> Tensor:
        chosen = batches[step]
        encoded = functional.dropout(encode(parameters, _augmented(rows[chosen])), HEAD_DROPOUT)
        return functional.cross_entropy(linear(parameters, "head", encoded), truth[chosen])

    optimiser = torch.optim.AdamW(parameters.values(), LEARNING_RATE, weight_decay=0.1)
    optimise([optimiser], loss_at, steps, track)
    tensors = arrays_of(parameters)
    config = {"kind": KIND, "variant": variant, "labels": list(TYPES), "words": numbers.words}
    return Weights(tensors | {"words": tensors["words"].astype(np.float16)}, config)


def calibrate(weights: Weights, held_out: Sequence[ClaimExample]) -> float:
    """Folds a temperature and a bias for each type into the head, and returns the log loss.

    The biases correct for label shift: "A system" is far commoner in training than systems are
    among the claims that have no type word.
    """
    logits = torch.from_numpy(Estimator(weights).logits(questions_of(held_out)))
    truth = _truth(held_out)
    ruled_out = logits.isinf()
    logits = logits.masked_fill(ruled_out, 0)

    def log_loss(fitted: Tensor) -> Tensor:
        adjusted = (logits * fitted[0].exp() + fitted[1:]).masked_fill(ruled_out, -torch.inf)
        return functional.cross_entropy(adjusted, truth)

    # Against a summed loss, the penalty of `minimise` matters only where there are few claims. It
    # keeps a handful of them from making the model sure of itself.
    start = [0.0] * (1 + len(TYPES))
    fitted = torch.tensor(minimise(lambda each: log_loss(each) * len(truth) / 2, start))
    scale, tensors = fitted[0].exp().numpy(), weights.tensors
    tensors["head.weight"] = tensors["head.weight"] * scale
    tensors["head.bias"] = tensors["head.bias"] * scale + fitted[1:].numpy()
    return log_loss(fitted).item()


def _truth(examples: Sequence[ClaimExample]) -> Tensor:
    return torch.tensor([TYPES.index(example.label) for example in examples])


def _augmented(rows: Tensor) -> Tensor:
    """At random, masks words, drops the title and the abstract, and truncates the claim."""
    forgotten = (torch.rand(rows.shape) < WORD_DROPOUT) & (rows != PADDING)
    rows = rows.masked_fill(forgotten, UNKNOWN)
    rows[torch.rand(len(rows)) < CONTEXT_DROPOUT, FIELD_WORDS["claim"] :] = PADDING
    is_cut = torch.rand(len(rows), 1) < SHORT_CLAIMS
    length = torch.randint(2, FIELD_WORDS["claim"] // 2, (len(rows), 1))
    place = torch.arange(rows.shape[1])
    return rows.masked_fill(is_cut & (place >= length) & (place < FIELD_WORDS["claim"]), PADDING)
