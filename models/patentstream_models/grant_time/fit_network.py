"""Learns the distribution of pendency from continuity, foreign priority and Track One."""

import torch
from torch import Tensor, nn

from patentstream_models.grant_time.distribution import BIN_CENTRES, Pendency
from patentstream_models.grant_time.features import FLAG_GROUPS, GROUP_OF_FLAG
from patentstream_models.grant_time.likelihood import log_likelihood
from patentstream_models.grant_time.network import GrantTimeNetwork, accumulate
from patentstream_models.grant_time.observations import Observations
from patentstream_models.training import Track, optimise

BATCH_SIZE = 4_096
_MIN_STEPS, _MAX_STEPS = 300, 2_500
_HIDDEN_SHARE = 0.2
# The network learns a smooth departure from a log-normal. That steadies a small file, and keeps
# the tails thin where no file's dates reach.
_LOG_NORMAL = -((BIN_CENTRES / 0.55) ** 2) / 2
_SMOOTHING = (-(((BIN_CENTRES[:, None] - BIN_CENTRES) / 0.2) ** 2) / 2).softmax(1)


def fit_network(seen: Observations, track: Track) -> GrantTimeNetwork:
    # A file without these fields would teach the network what its own rows are like.
    states_any = ~seen.flags.isnan().all(1)
    seen = seen[states_any] if states_any.any() else seen
    network = GrantTimeNetwork()
    # Takes up how fast each file runs, which the network would pin on what the file lacks.
    share_of_rows = seen.file.bincount().double() / len(seen)
    pace = nn.Parameter(torch.zeros_like(share_of_rows))
    size = min(BATCH_SIZE, len(seen))

    def loss() -> Tensor:
        batch = seen[torch.randint(len(seen), (size,))]
        shown = torch.rand(size, len(FLAG_GROUPS))[:, GROUP_OF_FLAG] > _HIDDEN_SHARE
        logits, pattern_of = network.logits(batch.flags.where(shown, torch.nan))
        location = batch.log_level + pace[batch.file] - pace @ share_of_rows
        cumulative = accumulate(logits @ _SMOOTHING.T + _LOG_NORMAL)[pattern_of]
        return -log_likelihood(Pendency.of(cumulative, location), batch).mean()

    steps = min(max(_MIN_STEPS, len(seen) // 100), _MAX_STEPS)
    optimise([torch.optim.Adam([*network.parameters(), pace], lr=0.01)], loss, steps, track)
    weight, bias = network.requires_grad_(False)[-1].parameters()
    weight.copy_(_SMOOTHING @ weight)
    bias.copy_(_SMOOTHING @ bias + _LOG_NORMAL)
    return network
