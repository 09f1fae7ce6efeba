"""Which field of `outcome` tells high value from low."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.enrichment.classification import Classification
from patentstream_models.enrichment.value import RENEWAL_LABEL, RENEWAL_MEANING
from patentstream_models.ensemble import Answer
from patentstream_models.errors import TrainingDataError
from patentstream_models.filing import TrainingRow
from patentstream_models.store import Weights
from patentstream_models.training import require_rows
from patentstream_models.value.features import Features, features_of

_SPELLINGS = {
    **dict.fromkeys(("true", "high", "yes", "1", "1.0"), True),
    **dict.fromkeys(("false", "low", "no", "0", "0.0"), False),
    **dict.fromkeys(("none", "nan", ""), None),
}


class Example(NamedTuple):
    row: TrainingRow
    classified: Answer[Classification]
    high: bool
    file: int

    @property
    def features(self) -> Features:
        return features_of(self.row, self.row, self.classified)


@dataclass(frozen=True)
class Label:
    name: str = RENEWAL_LABEL
    meaning: str = RENEWAL_MEANING

    @classmethod
    def named(cls, name: str, meaning: str | None = None) -> Self:
        name = name.removeprefix("outcome.")
        return cls(name, meaning or (cls.meaning if name == cls.name else f"{name} is high"))

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(**weights.config.get("label", {}))

    def is_high(self, row: TrainingRow) -> bool | None:
        spelled = str(dict(row.outcome or {}).get(self.name)).strip().lower()
        if spelled not in _SPELLINGS:
            raise TrainingDataError(
                f"`outcome.{self.name}` of {row.id!r} should be true or false, high or low, "
                f"yes or no, or 1 or 0, not {spelled[:40]!r}"
            )
        return _SPELLINGS[spelled]

    def examples(
        self, files: Iterable[Iterable[TrainingRow]], classifier: Classifier
    ) -> list[Example]:
        """The labelled US utility patents. Of rows with the same `id`, the first."""
        found: dict[str, tuple[TrainingRow, bool, int]] = {}
        for file, rows in enumerate(files):
            for row in rows:
                if (high := self.is_high(row)) is not None and not row.why_not_us_utility():
                    found.setdefault(row.id, (row, high, file))
        require_rows(found, f"rows with `outcome.{self.name}` among US utility filings")
        examples = [
            Example(row, classified, high, file)
            for batch in in_batches(found.values())
            for (row, high, file), classified in zip(
                batch, classifier.predict([row for row, _, _ in batch]), strict=True
            )
        ]
        self.require_both(examples)
        return examples

    def require_both(self, examples: list[Example], which: str = "") -> None:
        for high, word in ((True, "true"), (False, "false")):
            rows = [each for each in examples if each.high is high]
            require_rows(rows, f"{which}rows where `outcome.{self.name}` is {word}")
