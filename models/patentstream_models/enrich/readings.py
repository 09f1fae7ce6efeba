"""The few numbers of each filing from which a worker makes its drift metrics."""

from collections.abc import Mapping
from itertools import chain, repeat
from operator import is_, not_

import numpy as np

from patentstream_models.columns.types import DoubleMatrix, Doubles
from patentstream_models.drift.bins import COLUMNS, FIELDS, PLACES
from patentstream_models.features.part import Part
from patentstream_models.features.table import Table

_NEVER_EMPTY = ("claims", "cpc", "ipc")  # so an empty list is a missing one


def readings_of(
    table: Table, parts: Mapping[str, Part], agreement: Mapping[str, Doubles]
) -> DoubleMatrix:
    readings = np.empty((len(COLUMNS), len(table)))
    for model, part in parts.items():
        readings[PLACES[model, "answered"]] = ~part.answered
        unanswered = np.where(part.answered, 0, np.nan)
        for signal, values in part.readings.items():
            readings[PLACES[model, signal]] = values + unanswered
    for level, agrees in agreement.items():
        readings[PLACES["agrees", level]] = agrees
    missing = chain.from_iterable(
        map(not_, table[field]) if field in _NEVER_EMPTY else map(is_, table[field], repeat(None))
        for field in FIELDS
    )
    readings[-len(FIELDS) :] = np.frombuffer(bytes(missing), np.bool_).reshape(len(FIELDS), -1)
    return readings.T
