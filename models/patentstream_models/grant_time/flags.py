"""Encodes continuity, foreign priority and Track One, which affect how soon a case is examined.

Each flag is a base-3 digit: no, yes or unknown. A filing's pattern is the number that they form.
"""

from itertools import chain

import numpy as np

from patentstream_models.columns.ragged import rows_of, sizes_of
from patentstream_models.columns.types import Flags, IntMatrix, Ints
from patentstream_models.features.table import Table
from patentstream_models.features.terms import places_in

PARENT_TYPES = ("PRO", "CON", "DIV", "CIP", "NST")
FLAGS = (*PARENT_TYPES, "foreign_priority", "prioritized")
FLAG_GROUPS = ("parent_types", "foreign_priority", "prioritized")
"""The fields behind the flags. A filing states or lacks the flags of one field together."""
NO, YES, UNKNOWN = range(3)
PATTERNS = 3 ** len(FLAGS)
NOTHING_KNOWN = PATTERNS - 1

_GROUP_OF_FLAG = [0, 0, 0, 0, 0, 1, 2]
_PLACES = 3 ** np.arange(len(FLAGS))
_PARENT_NUMBERS = {kind: number for number, kind in enumerate(PARENT_TYPES)}
_NATIONAL_STAGE = _PARENT_NUMBERS["NST"]
_DIGITS = {False: NO, True: YES, None: UNKNOWN}


class Parents:
    """What each filing's `parent_types` says."""

    def __init__(self, table: Table) -> None:
        stated = table["parent_types"]
        listed = [each or () for each in stated]
        sizes = sizes_of(listed)
        # Any other type is numbered -1, and so lands in a last column.
        has = np.zeros((len(table), len(PARENT_TYPES) + 1), bool)
        has[rows_of(sizes), places_in(_PARENT_NUMBERS, chain.from_iterable(listed))] = True
        self.has: Flags = has[:, :-1]
        self.has_national_stage: Flags = has[:, _NATIONAL_STAGE]
        self.are_unrecognised: Flags = has[:, -1] & ~self.has.any(1)
        """Only types such as "continuation" are listed, which must not be read as no parent."""
        self.are_unknown: Flags = self.are_unrecognised | [each is None for each in stated]


def patterns_of(table: Table, parents: Parents, has_national_stage_date: Flags) -> Ints:
    digits = np.empty((len(table), len(FLAGS)), np.int64)
    digits[:, : len(PARENT_TYPES)] = parents.has
    digits[:, _NATIONAL_STAGE] |= has_national_stage_date
    digits[parents.are_unknown & ~has_national_stage_date, : len(PARENT_TYPES)] = UNKNOWN
    for column in range(len(PARENT_TYPES), len(FLAGS)):
        digits[:, column] = [_DIGITS[flag] for flag in table[FLAGS[column]]]
    return digits @ _PLACES


def digits_of(patterns: Ints) -> IntMatrix:
    """A column for each of `FLAGS`."""
    return patterns[:, None] // _PLACES % 3


def masked(patterns: Ints, groups: Flags) -> Ints:
    """Makes the flags outside `groups` unknown. The last axis of `groups` is `FLAG_GROUPS`."""
    return np.where(groups[..., _GROUP_OF_FLAG], digits_of(patterns), UNKNOWN) @ _PLACES
