"""How one model is trained and scored. Each model's `train.py` has a `recipe` function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository.selection import Selection
from patentstream_models.repository.store import Weights
from patentstream_models.training.common import Figures, Sources, Track, Trained, is_held_out

HoldOut = Literal["validation", "first file", "refit", "withheld"]
"""What the trainer does with its validation rows, which decides where a fair test comes from.

- validation: it never learns from them, so they are the test.
- first file: likewise, but only the first file has validation rows.
- refit: it scores a fit without them and then learns from all rows, so its own figures are used.
- withheld: its own figures are not comparable, so other rows are kept from it as the test.
"""


@dataclass(frozen=True)
class Recipe:
    folder: str
    """The model's folder name in a repository."""
    selection: Selection
    train: Callable[[Sources, Track], Trained]
    score: Callable[[Weights, list[TrainingRow]], Figures] | None = None
    """Without it, versions are not compared."""
    can_score: Callable[[TrainingRow], object] = bool
    hold_out: HoldOut = "validation"

    def is_validation_row(self, row: TrainingRow, file_number: int) -> bool:
        return is_held_out(row) and not (file_number and self.hold_out == "first file")
