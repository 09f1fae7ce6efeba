"""The columns that one model adds to a batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from patentstream_models.columns.nested import Choices, Lists, Objects, json_rows
from patentstream_models.columns.types import Doubles, Flags, Warnings


@dataclass
class Part:
    answered: Flags
    """Where this is false the event has null, and the warnings give the reason."""
    columns: Objects | Lists
    """Shaped like the event's field. An unanswered row holds any finite values."""
    warnings: Warnings
    readings: Mapping[str, Doubles]
    """For each of the model's drift signals, a number or the index of a bin."""
    omit_nulls: bool = False
    beside: Mapping[str, list[bytes]] = field(default_factory=dict)
    """The JSON of each row, for further fields of the event that this model fills."""

    def json(self) -> list[bytes | None]:
        rows = zip(json_rows(self.columns, self.omit_nulls), self.answered.tolist(), strict=True)
        return [row if answered else None for row, answered in rows]

    def objects[T](self, kind: type[T]) -> list[T | None]:
        """The rows as pydantic objects, for evaluation and tests."""
        adapter = TypeAdapter(kind)
        return [adapter.validate_json(row) if row else None for row in self.json()]


def warnings_where(cases: Iterable[tuple[Flags, str]]) -> Warnings:
    """Gives each warning to the rows where its flag is set."""
    warnings: Warnings = {}
    for flags, warning in cases:
        for row in flags.nonzero()[0].tolist():
            warnings.setdefault(row, []).append(warning)
    return warnings


def strongest_first(
    names: Choices, key: str, effects: NDArray[np.float64] | NDArray[np.int64], shown: Flags
) -> Lists:
    """The column of factors or drivers: objects with `name`, and the effect under `key`.

    The matrices are filings by names. Equally strong effects keep the order of `names`.
    """
    column = (-abs(effects)).argsort(axis=1, kind="stable")
    cell = column + np.arange(0, effects.size, effects.shape[1])[:, None]
    kept = shown.take(cell)
    return Lists.where(kept, {"name": names[column[kept]], key: effects.take(cell[kept])})
