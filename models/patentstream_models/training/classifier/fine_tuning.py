"""Fine-tunes the encoder: first a linear probe on the frozen BERT, then head and LoRA together."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from patentstream_models.classifier.accurate.encoder import Encoder
from patentstream_models.classifier.accurate.precision import has_bfloat16
from patentstream_models.classifier.sequences import Sequences, drawn_batches
from patentstream_models.columns.types import Ints
from patentstream_models.training.classifier.examples import Corpus, TextKind
from patentstream_models.training.classifier.objective import Objective
from patentstream_models.training.common import Track
from patentstream_models.training.optimisers import optimise

_DRAWS: dict[TextKind, float] = {"stream": 8.0, "text": 4.0, "title": 1.6, "scheme": 1.6}
_PIECES_PER_BATCH = 2_048
_WORD_DROPOUT = 0.15
_PROBE_SHARE = 1 / 16
_PROBE_BATCH = 256
_PROBE_EPOCHS = 12


def tune(encoder: Encoder, pieces: Sequences, corpus: Corpus, track: Track) -> None:
    random = np.random.default_rng(0)
    draws = corpus.draws(_DRAWS)
    objective = Objective(corpus, draws)
    sample = drawn_batches(pieces.sizes, draws * _PROBE_SHARE, _PIECES_PER_BATCH, random)
    _probe(encoder, _pooled(encoder, pieces, sample, track), np.concatenate(sample), objective)

    batches = drawn_batches(pieces.sizes, draws, _PIECES_PER_BATCH, random)

    def loss_at(step: int) -> Tensor:
        rows = batches[step]
        with _autocast(encoder):
            pooled = encoder.pooled(
                encoder.embed(pieces.rows(rows).word_dropout(_WORD_DROPOUT, random))
            )
        return objective(encoder.head(functional.dropout(pooled.float(), 0.1)).cpu(), rows)

    lora = [each for each in encoder.transformer.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(
        [
            {"params": [*lora, encoder.counts], "lr": 8e-4},
            {"params": encoder.head.parameters(), "lr": 5e-4},
        ],
        weight_decay=0.05,
    )
    optimise([optimiser], loss_at, len(batches), track, warm_up=0.04)
    encoder.head.bias.data += objective.serving_bias.to(encoder.device)


@torch.no_grad()
def _pooled(encoder: Encoder, pieces: Sequences, batches: list[Ints], track: Track) -> Tensor:
    """The pooled vector of each row of the batches, in bfloat16 where that is faster."""
    with _autocast(encoder):
        embedded = (encoder.embed(pieces.rows(batches[at])) for at in track(range(len(batches))))
        return torch.cat([encoder.pooled(each).float() for each in embedded])


def _probe(encoder: Encoder, pooled: Tensor, rows: Ints, objective: Objective) -> None:
    """Trains the head alone. A random head would send LoRA noisy gradients for 1,000 steps."""

    def loss_at(_step: int) -> Tensor:
        at = torch.randint(len(rows), (_PROBE_BATCH,))
        return objective(encoder.head(functional.dropout(pooled[at], 0.3)).cpu(), rows[at.numpy()])

    optimiser = torch.optim.AdamW(encoder.head.parameters(), lr=2e-3, weight_decay=1.0)
    optimise([optimiser], loss_at, 50 + _PROBE_EPOCHS * len(rows) // _PROBE_BATCH, iter)


def _autocast(encoder: Encoder) -> torch.autocast:
    return torch.autocast(encoder.device.type, torch.bfloat16, enabled=has_bfloat16(encoder.device))
