"""The value factors of a batch of filings. NaN, or having no terms, stands for unknown."""

from collections.abc import Callable, Collection
from itertools import repeat
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.ragged import sizes_of
from patentstream_models.columns.types import Doubles, FloatMatrix
from patentstream_models.features.classes import Classes
from patentstream_models.features.table import Table
from patentstream_models.features.terms import TEXT, Description, Terms
from patentstream_models.patents.companies import owner_term
from patentstream_models.patents.cpc import SECTION_LABELS
from patentstream_models.value.factors import COUNTS, DENSE_FACTORS, FACTORS

SECTIONS = tuple(SECTION_LABELS)

_SECTION_NUMBERS = {section: float(number) for number, section in enumerate(SECTIONS)}
# The buckets are narrow at one year, when a provisional expires, and again from seven years, where
# the patent's term may end before the fee is due.
_PRIORITY_AGE_YEARS = (0, 0.5, 0.95, 1.05, 2, 3, 4, 7, 9, 11)
_PRIORITY_AGE_NAMES = list(map(str, _PRIORITY_AGE_YEARS))
_PRIORITY_AGE_DAYS = np.array(_PRIORITY_AGE_YEARS) * 365.25


class Features(NamedTuple):
    dense: FloatMatrix
    """Filings by `DENSE_FACTORS`: the logarithms of the counts, then the section's number."""
    description: Description


def features_of(table: Table, classes: Classes, factors: Collection[str] = FACTORS) -> Features:
    """A factor that is not in `factors` is marked as unknown."""
    dense = np.full((len(table), len(DENSE_FACTORS)), np.nan, np.float32)
    for column, factor in enumerate(COUNTS):
        if factor in factors:
            dense[:, column] = np.log1p(counts_of(table, factor))
    if "section" in factors:
        dense[:, -1] = [_SECTION_NUMBERS.get(symbol[:1], np.nan) for symbol in classes.main]
    named = {factor: read(table, classes) for factor, read in _NAMED.items() if factor in factors}
    words = table.summary_words if TEXT in factors else None
    return Features(dense, Description(len(table), words, named))


def counts_of(table: Table, factor: str) -> Doubles:
    if factor == "num_cpc_codes":
        stated = zip(table[factor], table["cpc"], strict=True)
        return np.array([count or _count_of_full_symbols(cpc) for count, cpc in stated], float)
    if factor == "num_ipc_codes":
        return np.array(list(map(_count_of_full_symbols, table["ipc"])), float)
    if factor == "family_countries":
        counts = [len(set(each)) if isinstance(each, list) else each for each in table[factor]]
        return np.array(counts, float)
    return table.numbers(factor)


def _count_of_full_symbols(symbols: list[str] | None) -> int | None:
    """A list of bare sections or subclasses does not show how many codes there were."""
    are_full = symbols and all(map(str.__contains__, symbols, repeat("/")))
    return len(set(symbols or ())) if are_full else None


def _priority_age(table: Table, _: Classes) -> Terms:
    """The bucketed age, not a date: in a file selected by grant date, dates leak the label."""
    # An unknown date gives NaT, which is a negative integer and so falls into no bucket.
    age = (table.days("filing_date") - table.days("priority_date")).view(np.int64)
    return Terms.one_each(_PRIORITY_AGE_NAMES, _PRIORITY_AGE_DAYS.searchsorted(age, "right") - 1)


def _parent_types(table: Table, _: Classes) -> Terms:
    kinds = [
        () if each is None else sorted(set(each)) or ["none"] for each in table["parent_types"]
    ]
    sizes = sizes_of(kinds)
    return Terms.of(kinds, sizes.repeat(sizes).astype(np.float32) ** -0.5)


def _owner(table: Table, _: Classes) -> Terms:
    """One term for the whole name, so that sharing a place name does not make two owners alike."""
    names = [
        owner_term(assignee or (applicants[0] if applicants else ""))
        for assignee, applicants in zip(table["assignee"], table["applicants"], strict=True)
    ]
    owners = [(name,) if name else () for name in names]
    return Terms.of(owners, np.ones(sum(map(len, owners)), np.float32))


_NAMED: dict[str, Callable[[Table, Classes], Terms]] = {
    "class": lambda _, classes: classes.terms,
    "priority_age": _priority_age,
    "parent_types": _parent_types,
    "owner": _owner,
}
