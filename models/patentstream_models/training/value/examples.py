"""The labelled rows that the value model learns from, and is scored on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patentstream_models.classifier.predict import Classifier
from patentstream_models.events.filing import TrainingRow, why_not_us_utility
from patentstream_models.training.classified import RowWithClasses, bounded_sample, classify
from patentstream_models.training.common import require_rows
from patentstream_models.value.label import Label


class ValueExample(NamedTuple):
    classified: RowWithClasses
    high: bool
    file: int

    @property
    def row(self) -> TrainingRow:
        return self.classified.row


def read_examples(
    files: Iterable[Iterable[TrainingRow]], label: Label, classifier: Classifier
) -> list[ValueExample]:
    """The labelled US utility patents, or a sample of very many."""
    found = bounded_sample(_labelled(files, label), "labelled rows")
    require_rows(found, f"rows with `outcome.{label.name}` among US utility filings")
    rows, highs, file_numbers = zip(*found, strict=True)
    examples = list(map(ValueExample, classify(rows, classifier), highs, file_numbers, strict=True))
    require_both(examples, label)
    return examples


def require_both(examples: list[ValueExample], label: Label, which: str = "") -> None:
    for high, word in ((True, "true"), (False, "false")):
        rows = [each for each in examples if each.high is high]
        require_rows(rows, f"{which}rows where `outcome.{label.name}` is {word}")


def _labelled(
    files: Iterable[Iterable[TrainingRow]], label: Label
) -> Iterator[tuple[TrainingRow, bool, int]]:
    """Yields each labelled row with its label and file number, skipping repeats of an `id`."""
    seen: set[str] = set()
    for file, rows in enumerate(files):
        for row in rows:
            high = label.is_high(row)
            if high is not None and not why_not_us_utility(row) and row.id not in seen:
                seen.add(row.id)
                yield row, high, file
