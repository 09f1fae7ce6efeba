"""Fits one transformer, and calibrates its probabilities."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.claim_type.estimate import possible_logits
from patentstream_models.claim_type.examples import Example
from patentstream_models.claim_type.features import (
    FIELD_WORDS,
    PADDING,
    UNKNOWN,
    WordNumbers,
    words_of,
)
from patentstream_models.claim_type.network import ClaimTransformer
from patentstream_models.claim_type.variants import Shares, Variant
from patentstream_models.training import Track, optimise

# On some ten thousand claims, a wider network or more epochs only overfit.
WIDTH = 32
EPOCHS = 3
MIN_STEPS = 80
MAX_WORDS = 12_000
BATCH_SIZE = 64
LEARNING_RATE = 0.003
WORD_DROPOUT = 0.3
# Filings come without a title or an abstract too.
CONTEXT_DROPOUT = 0.2
# Most short claims are chemical, and brevity alone should not say `composition`.
SHORT_CLAIMS = 0.5


def fit(
    examples: Sequence[Example], variant: Variant, shares: Shares, track: Track
) -> ClaimTransformer:
    torch.manual_seed(0)
    read = [words_of(example.question, variant) for example in examples]
    network = ClaimTransformer(WordNumbers.fit(read, MAX_WORDS), variant, WIDTH)
    for embedding in network.words, network.positions:
        nn.init.normal_(embedding, std=0.02)
    rows, truth = network.numbers.encode(read), _truth(network, examples)

    # Balancing by drawing keeps every claim in play. Cutting each type down to the rarest, as the
    # paper does, would leave a few hundred.
    chance = 1 / truth.bincount()[truth] if shares == "balanced" else torch.ones(len(truth))
    steps = max(MIN_STEPS, EPOCHS * len(examples) // BATCH_SIZE)
    batches = iter(chance.multinomial(steps * BATCH_SIZE, replacement=True).view(steps, -1))

    def next_loss() -> Tensor:
        chosen = next(batches)
        return functional.cross_entropy(network(_with_gaps(rows[chosen])), truth[chosen])

    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.1)
    optimise([optimiser], next_loss, steps, track)
    return network.eval().requires_grad_(False)


def calibrate(network: ClaimTransformer, held_out: Sequence[Example]) -> float:
    """Gives the logits a temperature and each type a shift, and returns the log loss with them.

    The shifts undo the shares of the training claims, in which "A system" is far commoner than
    systems are among the claims that have no type word.
    """
    logits = possible_logits(network, [example.question for example in held_out])
    truth = _truth(network, held_out)
    ruled_out = logits.isinf()
    logits = logits.masked_fill(ruled_out, 0)
    log_scale = torch.zeros((), requires_grad=True)
    shift = torch.zeros(len(network.labels), requires_grad=True)
    optimiser = torch.optim.LBFGS([log_scale, shift], max_iter=50, line_search_fn="strong_wolfe")

    def log_loss() -> Tensor:
        adjusted = (logits * log_scale.exp() + shift).masked_fill(ruled_out, -torch.inf)
        return functional.cross_entropy(adjusted, truth)

    def penalised_loss() -> Tensor:
        optimiser.zero_grad()
        # The penalty keeps a handful of held-out claims from making the model sure of itself.
        total = log_loss() + (log_scale.square() + shift.square().sum()) / len(truth)
        total.backward()
        return total

    optimiser.step(penalised_loss)
    scale = log_scale.detach().exp()
    network.head.weight.mul_(scale)
    network.head.bias.mul_(scale).add_(shift.detach())
    return log_loss().item()


def _truth(network: ClaimTransformer, examples: Sequence[Example]) -> Tensor:
    return torch.tensor([network.labels.index(example.label) for example in examples])


def _with_gaps(rows: Tensor) -> Tensor:
    """Forgets words, drops titles and abstracts, and cuts claims short, each at random."""
    forgotten = (torch.rand(rows.shape) < WORD_DROPOUT) & (rows != PADDING)
    rows = rows.masked_fill(forgotten, UNKNOWN)
    rows[torch.rand(len(rows)) < CONTEXT_DROPOUT, FIELD_WORDS["claim"] :] = PADDING
    is_cut = torch.rand(len(rows), 1) < SHORT_CLAIMS
    length = torch.randint(2, FIELD_WORDS["claim"] // 2, (len(rows), 1))
    place = torch.arange(rows.shape[1])
    return rows.masked_fill(is_cut & (place >= length) & (place < FIELD_WORDS["claim"]), PADDING)
