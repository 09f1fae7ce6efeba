"""What the four trainers share: their types, and which rows they hold out."""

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
VALIDATION_ONE_IN, GRANT_TIME_VALIDATION_ONE_IN = 5, 20
# For comparing versions. It is coprime with both, so that the validation rows keep their share.
WITHHELD_ONE_IN = 21


class Trained(NamedTuple):
    weights: Weights
    metrics: Figures


def arrays_of(tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """A module's `state_dict` as it is stored and served."""
    return {name: to_host(each.detach()).copy() for name, each in tensors.items()}


def title_key(filing: Filing) -> str:
    return " ".join((filing.title or filing.id).lower().split())


def is_held_out(filing: Filing, one_in: int = VALIDATION_ONE_IN) -> bool:
    """Whether a row is for validation. Splitting by title keeps a patent family on one side."""
    return zlib.crc32(title_key(filing).encode()) % one_in == 0


def require_rows(rows: Sized, what: str, at_least: int = 1) -> None:
    if len(rows) < at_least:
        raise TrainingDataError(f"found {len(rows)} {what}, and at least {at_least} are needed")


def require_split(training: Sized, validation: Sized, what: str) -> None:
    require_rows(training, what, MIN_TRAINING_ROWS)
    require_rows(validation, f"held-out {what}", MIN_VALIDATION_ROWS)
