"""Scores a new version and the live one on the same rows, which the new one did not learn from."""

from collections.abc import Iterable
from typing import NamedTuple

from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository.store import Weights
from patentstream_models.training.common import WITHHELD_ONE_IN, Figures, is_held_out
from patentstream_models.training.sampling import BoundedSample
from patentstream_models.training.versions.recipe import Recipe

MAX_TEST_ROWS = 3_000


class VersionComparison(NamedTuple):
    rows: int
    live: Figures
    """Empty if there was no version to compare with."""
    new: Figures


class ComparisonRows:
    """The user's own test rows, or else a sample that is drawn while the trainer reads."""

    def __init__(self, recipe: Recipe, test: Iterable[TrainingRow] | None) -> None:
        self._recipe = recipe
        self._given = {row.id: row for row in test or () if recipe.can_score(row)}
        self._drawn = BoundedSample[TrainingRow](MAX_TEST_ROWS)
        if test is not None and not self._given:
            raise TrainingDataError("--test has no rows on which this model can be scored")

    def withholds(self, row: TrainingRow, file_number: int) -> bool:
        """Considers a training row for the test, and says whether the trainer must not see it."""
        if self._given:
            return row.id in self._given
        recipe = self._recipe
        if recipe.hold_out == "withheld":
            if withheld := bool(is_held_out(row, WITHHELD_ONE_IN) and recipe.can_score(row)):
                self._drawn.add(row)
            return withheld
        if recipe.is_validation_row(row, file_number) and recipe.can_score(row):
            self._drawn.add(row)
        return False

    def compare(self, live: Weights | None, new: Weights, metrics: Figures) -> VersionComparison:
        """`metrics` are the trainer's own figures for the new version."""
        rows = list((self._given or {row.id: row for row in self._drawn.items()}).values())
        if rows and (score := self._recipe.score):
            before = score(live, rows) if live else {}
            has_learned_rows = self._recipe.hold_out == "refit" and not self._given
            if after := metrics if has_learned_rows else score(new, rows):
                return VersionComparison(len(rows), before, after)
        raise TrainingDataError("there are no rows to test on.")
