"""Learns the distribution of pendency from continuity, foreign priority and Track One."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from patentstream_models.grant_time.distribution import BIN_CENTRES, BINS, Pendency, Ratios
from patentstream_models.grant_time.flags import FLAG_GROUPS, FLAGS, NOTHING_KNOWN, masked
from patentstream_models.grant_time.network import LAYERS, accumulate, bin_logits, layer_inputs
from patentstream_models.networks import Tensors
from patentstream_models.training.common import Track, arrays_of
from patentstream_models.training.grant_time.likelihood import log_likelihood
from patentstream_models.training.grant_time.observations import Observations
from patentstream_models.training.optimisers import optimise

BATCH_SIZE = 4_096
_MIN_STEPS, _MAX_STEPS = 300, 2_500
_MASKED_SHARE = 0.2
_WIDTHS = (2 * len(FLAGS), 128, 128, BINS)
_CENTRES = torch.from_numpy(BIN_CENTRES)
# The network learns a smoothed residual to a log-normal. That regularises a small file, and keeps
# the tails thin beyond the pendencies that any file can show.
_LOG_NORMAL = -((_CENTRES / 0.55) ** 2) / 2
_SMOOTHING = (-(((_CENTRES[:, None] - _CENTRES) / 0.2) ** 2) / 2).softmax(1)


def fit_network(seen: Observations, track: Track) -> Tensors:
    """Returns the dense layers as they are stored, with the smoothing folded in."""
    # Skip rows without flags: the network would learn that "unknown" means their file's speed.
    states_any = seen.pattern != NOTHING_KNOWN
    seen = seen[states_any] if states_any.any() else seen
    layers = _initial_layers()
    # A fixed effect absorbs each file's speed, which would otherwise be put down to its flags.
    share_of_rows = seen.file.bincount().double() / len(seen)
    offset = nn.Parameter(torch.zeros_like(share_of_rows))
    size = min(BATCH_SIZE, len(seen))

    def loss(_step: int) -> Tensor:
        batch = seen[torch.randint(len(seen), (size,))]
        shown = torch.rand(size, len(FLAG_GROUPS)) > _MASKED_SHARE
        patterns, row = np.unique(masked(batch.pattern.numpy(), shown.numpy()), return_inverse=True)
        logits = bin_logits(layers, torch.from_numpy(layer_inputs(patterns)))
        cumulative = accumulate((logits @ _SMOOTHING.T + _LOG_NORMAL).double())
        ratios = Ratios(cumulative, torch.from_numpy(row)[:, None])
        location = batch.log_level + offset[batch.file] - offset @ share_of_rows
        return -log_likelihood(Pendency(ratios, location[:, None]), batch).mean()

    steps = min(max(_MIN_STEPS, len(seen) // 100), _MAX_STEPS)
    optimise([torch.optim.Adam([*layers.values(), offset], lr=0.01)], loss, steps, track)
    weight, bias = f"{LAYERS[-1]}.weight", f"{LAYERS[-1]}.bias"
    smoothed = {weight: _SMOOTHING @ layers[weight], bias: _SMOOTHING @ layers[bias] + _LOG_NORMAL}
    return arrays_of(layers | smoothed)


def _initial_layers() -> dict[str, Tensor]:
    layers = [nn.Linear(*shape) for shape in pairwise(_WIDTHS)]
    nn.init.zeros_(layers[0].weight)  # so that a value which training never meets has no effect
    return dict(nn.ModuleDict(dict(zip(LAYERS, layers, strict=True))).named_parameters())
