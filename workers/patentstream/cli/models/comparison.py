"""Scores a new version and the current one on the same rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import click

from patentstream.cli.models.reporting import table_lines
from patentstream_models.errors import PatentstreamError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.training.report import Row
from patentstream_models.training.sampling import BoundedSample

if TYPE_CHECKING:
    from patentstream_models.repository.store import Weights

MAX_TEST_ROWS = 3_000
# Prime to the trainers' 5 and 20, so that their own validation rows keep their share.
_WITHHELD_ONE_IN = 21

Figures = dict[str, float]
Score = Callable[["Weights", list[TrainingRow]], Figures]
Method = Literal["held out", "held out of the first file", "own figures", "withheld"]

_EXPLANATIONS: dict[Method, str] = {
    "held out": "that the new version was tuned on and did not learn from",
    "held out of the first file": "that the new version was calibrated on and did not learn from",
    "own figures": "that were held out. The new figures are those of a fit without them; "
    "the saved version then learned from all rows",
    "withheld": "that were kept from the new version. --no-compare lets it learn from them too",
}


@dataclass(frozen=True)
class Trial:
    """How one model is tested. `method` follows from what its trainer does with held-out rows."""

    score: Score
    suits: Callable[[TrainingRow], object]
    method: Method = "held out"


class Comparison:
    def __init__(self, trial: Trial, given: list[TrainingRow] | None) -> None:
        """`given` is the user's own test. Without it, one is drawn from the training files."""
        self._trial = trial
        self._given = given
        self._drawn = BoundedSample[TrainingRow](MAX_TEST_ROWS)

    def training_rows(self, rows: Iterable[TrainingRow], file: int) -> Iterator[TrainingRow]:
        """Those of a file that the trainer may see."""
        from patentstream_models.training.common import is_held_out

        if self._given is not None:
            tested = {row.id for row in self._given}
            yield from (row for row in rows if row.id not in tested)
            return
        withholds = self._trial.method == "withheld"
        counts = not (file and self._trial.method == "held out of the first file")
        for row in rows:
            drawn = is_held_out(row, _WITHHELD_ONE_IN) if withholds else is_held_out(row)
            if drawn and counts and self._trial.suits(row):
                self._drawn.add(row)
                if withholds:
                    continue
            yield row

    def show(self, current: "Weights | None", new: "Weights", own_figures: Figures) -> None:
        """The new version is saved by now, so what prevents the comparison is only a note."""
        drawn = self._given is None
        rows = list({row.id: row for row in self._given or self._drawn.items()}.values())
        use_own = drawn and self._trial.method == "own figures"
        try:
            before = self._trial.score(current, rows) if current and rows else {}
            after = own_figures if use_own else self._trial.score(new, rows) if rows else {}
        except PatentstreamError as error:
            click.echo(f"No comparison: {error}", err=True)
            return
        if not (rows and after):
            click.echo("No comparison: there are no rows to test on.", err=True)
            return
        old_heading = f"current {current.version}" if current else "current (none)"
        table: list[Row] = [
            {"figure": name, old_heading: before.get(name, ""), f"new {new.version}": figure}
            for name, figure in after.items()
        ]
        source = _EXPLANATIONS[self._trial.method] if drawn else "of --test"
        lines = [f"On {len(rows):,} rows {source}:", *table_lines(table)]
        if use_own and before and before["rows"] != after["rows"]:
            lines.append("Each column has its own sample of them. --test FILE gives both the same.")
        if current:
            lines.append("If the current version learned from these rows, its figures flatter it.")
        click.echo("\n".join(lines), err=True)
