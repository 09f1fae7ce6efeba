"""What the four trainers share: their types, the validation split and the optimiser loop."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, NamedTuple

from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.networks import Tensors
from patentstream_models.networks.devices import to_host
from patentstream_models.repository.store import Weights

if TYPE_CHECKING:  # evaluation imports this module too, and works without torch
    import torch

Sources = Sequence[Iterable[TrainingRow]]
"""The rows of each training file. Each can be read once."""

Track = Callable[[range], Iterable[int]]
"""Wraps the training steps, to show progress."""

Figures = dict[str, float]

MIN_TRAINING_ROWS = 50
MIN_VALIDATION_ROWS = 10


class Trained(NamedTuple):
    weights: Weights
    metrics: Figures


def arrays_of(tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """A module's `state_dict` as it is stored and served."""
    return {name: to_host(each.detach()).copy() for name, each in tensors.items()}


def title_key(filing: Filing) -> str:
    return " ".join((filing.title or filing.id).lower().split())


def is_held_out(filing: Filing, one_in: int = 5) -> bool:
    """Whether a row is for validation. Splitting by title keeps a patent family on one side."""
    return zlib.crc32(title_key(filing).encode()) % one_in == 0


def require_rows(rows: Sized, what: str, at_least: int = 1) -> None:
    if len(rows) < at_least:
        raise TrainingDataError(f"found {len(rows)} {what}, and at least {at_least} are needed")


def require_split(training: Sized, validation: Sized, what: str) -> None:
    require_rows(training, what, MIN_TRAINING_ROWS)
    require_rows(validation, f"held-out {what}", MIN_VALIDATION_ROWS)


def optimise(
    optimisers: Sequence[torch.optim.Optimizer],
    next_loss: Callable[[], torch.Tensor],
    steps: int,
    track: Track,
    warm_up: float = 0.0,
) -> None:
    """Gradient descent. Learning rates rise over the `warm_up` share of steps, and fall to zero."""
    import torch

    def rate(step: int) -> float:
        return min((step + 1) / (warm_up * steps + 1), 1 - step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimisers]
    with torch.sparse.check_sparse_tensor_invariants(enable=False):
        for _ in track(range(steps)):
            next_loss().backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
