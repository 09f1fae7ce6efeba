"""Nested columns, and their JSON. Arrow's writer makes it without a Python object for any value.

A column is one of these:

- an array of numbers, of UTF-8 strings, or of days, where NaT is null
- `Labels`, or a list of strings
- a dict of columns, which is a column of objects
- `Lists` of any column
"""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from arro3.core import Array, DataType, Field, RecordBatch, list_array, struct_array
from arro3.io import write_ndjson
from numpy.typing import NDArray

from patentstream_models.columns.ragged import offsets_of
from patentstream_models.columns.types import Flags, Ints

_STRING, _INT32, _DATE = DataType.large_string(), DataType.int32(), DataType.date32()


class Choices:
    """The strings that a column of labels draws on. Make them once, not for each batch."""

    def __init__(self, names: Sequence[str | None]) -> None:
        self.names = list(names)
        self.array = Array([*names, None], _STRING)

    def __getitem__(self, places: Ints) -> Labels:
        """The column of the strings at these indices, where -1 stands for null."""
        return Labels(self, places)

    def repeat(self, rows: int) -> Labels:
        """The column that has the first string in every row."""
        return self[np.zeros(rows, np.int64)]


class Labels(NamedTuple):
    choices: Choices
    places: Ints


class Lists(NamedTuple):
    sizes: Ints
    items: Column
    """The items of all rows, end to end."""

    @classmethod
    def where(cls, kept: Flags, items: Column) -> Lists:
        """`kept` is a mask of rows by candidates, and `items` has an entry for each true cell."""
        return cls(kept.sum(1), items)


type Objects = Mapping[str, Column]
type Column = NDArray[Any] | Labels | list[str] | Lists | Objects


class NotFiniteError(ValueError):
    """JSON has no NaN or infinity, and a null in their place would break the event's schema."""


def json_rows(column: Objects | Lists, omit_nulls: bool = False) -> list[bytes]:
    """The JSON of each row. With `omit_nulls`, a key whose value is null is left out."""
    if isinstance(column, Lists):
        opening = len('{"":')
        return [row[opening:-1] for row in json_rows({"": column}, omit_nulls)]
    table = RecordBatch.from_arrays(list(map(_arrow, column.values())), names=list(column))
    lines = io.BytesIO()
    write_ndjson(table, lines, explicit_nulls=not omit_nulls)
    lines.seek(0)
    return [line[:-1] for line in lines]


def _arrow(column: Column) -> Array:
    if isinstance(column, np.ndarray):
        return _of_array(column)
    if isinstance(column, Labels):
        choices, places = column
        return choices.array.take(places % len(choices.array))
    if isinstance(column, Lists):
        return list_array(offsets_of(column.sizes), _arrow(column.items))
    if isinstance(column, list):
        return Array(column, _STRING)
    arrays = list(map(_arrow, column.values()))
    fields = [Field(name, each.type) for name, each in zip(column, arrays, strict=True)]
    return struct_array(arrays, fields=fields)


def _of_array(array: NDArray[Any]) -> Array:
    kind = array.dtype.kind
    if kind == "M":  # NaT is too large for 32 bits, and so becomes null
        return _of_array(array.view(np.int64)).cast(_INT32).cast(_DATE)
    if kind == "f" and not math.isfinite(array.sum()):
        raise NotFiniteError
    converted = Array.from_numpy(np.ascontiguousarray(array))
    return converted.cast(_STRING) if kind == "S" else converted
