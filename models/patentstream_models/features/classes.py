"""Each filing's classes, as the value and grant-time models read them.

They are the filing's own codes or, where it has none, the classifier's prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from patentstream_models.columns.ragged import sizes_of
from patentstream_models.columns.types import DoubleMatrix, Flags, IntMatrix, Ints
from patentstream_models.features.table import Table
from patentstream_models.features.terms import Terms, merged, numbered
from patentstream_models.patents.cpc import (
    SUBCLASS_CHARS,
    can_be_main,
    first_main_symbol,
    levels_of,
)
from patentstream_models.text.vocabulary import Bags

_LEVELS = 4  # section, class, subclass and main group
_CACHED_GROUPS = 16_384  # the scheme has about 10,000


class PredictedClasses(NamedTuple):
    """The classifier's best subclasses. It is here because no model may import another."""

    codes: Sequence[str]
    """All the classifier's subclasses. The same object for every batch."""
    best: IntMatrix
    """For each filing, the indices in `codes` of the best five, or of all if there are fewer."""
    probability: DoubleMatrix
    """The probability of each of those, rounded as in the event."""
    answered: Flags
    """Where this is false, the row means nothing."""

    def rows(self, chosen: Ints | Flags) -> PredictedClasses:
        columns = self.best[chosen], self.probability[chosen], self.answered[chosen]
        return PredictedClasses(self.codes, *columns)

    @classmethod
    def joined(cls, batches: Sequence[PredictedClasses]) -> PredictedClasses:
        codes, *columns = zip(*batches, strict=True)
        return cls(codes[0], *map(np.concatenate, columns))


@dataclass(frozen=True)
class Classes:
    main: list[str]
    """The first CPC code that can be a main class, else the best predicted subclass, else empty."""
    is_from_office: Flags
    """Whether `main` is one of the filing's CPC codes."""
    office_subclass: list[str]
    """The subclass of the first CPC code that has one and can be a main class, else empty."""
    shares: Terms
    """Main groups or subclasses, with shares that add up to at most 1.

    Those of the CPC codes, or else of the IPC codes, have equal shares, since few sources put the
    main one first. Predicted ones have their probabilities.
    """
    terms: Terms
    """The sections, classes, subclasses and main groups that those lie in."""

    @classmethod
    def of(cls, table: Table, predicted: PredictedClasses) -> Self:
        by_cpc = list(map(_main_groups, table["cpc"]))
        own = [cpc or _main_groups(ipc) for cpc, ipc in zip(by_cpc, table["ipc"], strict=True)]
        shares = _shares(own, predicted)

        named = [first_main_symbol(symbols or ()) for symbols in table["cpc"]]
        guesses = zip(predicted.best[:, 0].tolist(), predicted.answered.tolist(), strict=True)
        return cls(
            main=[
                symbol or (predicted.codes[best] if answered else "")
                for symbol, (best, answered) in zip(named, guesses, strict=True)
            ],
            is_from_office=sizes_of(named) > 0,
            office_subclass=[groups[0][:SUBCLASS_CHARS] if groups else "" for groups in by_cpc],
            shares=shares,
            terms=_with_ancestors(shares),
        )


def _main_groups(symbols: list[str] | None) -> list[str]:
    """The main group of each symbol that can be a main class, with repeats."""
    return [group for symbol in symbols or () if _can_be_main(group := symbol.partition("/")[0])]


_can_be_main = lru_cache(maxsize=_CACHED_GROUPS)(can_be_main)


def _shares(own: Sequence[list[str]], predicted: PredictedClasses) -> Terms:
    groups, sizes = list(own), sizes_of(own)
    guessed = (sizes == 0) & predicted.answered
    for row, best in zip(guessed.nonzero()[0], predicted.best[guessed].tolist(), strict=True):
        groups[row] = [predicted.codes[place] for place in best]
    sizes[guessed] = predicted.best.shape[1]
    share = np.reciprocal(sizes.repeat(sizes), dtype=np.float32)
    share[guessed.repeat(sizes)] = predicted.probability[guessed].ravel()
    return Terms.of(groups, share)


def _with_ancestors(shares: Terms) -> Terms:
    groups, (group, share, sizes) = shares
    names, places = numbered(chain.from_iterable(map(_ancestors, groups)))
    if "" in names:
        places[places == names.index("")] = -1
    term = places.reshape(-1, _LEVELS).take(group, axis=0).ravel()
    # Halved, so that the squares of one code's four weights add up to 1.
    return Terms(
        names, merged(Bags(term, (share * np.float32(0.5)).repeat(_LEVELS), sizes * _LEVELS))
    )


@lru_cache(maxsize=_CACHED_GROUPS)
def _ancestors(group: str) -> tuple[str, str, str, str]:
    """A bare subclass has an empty main group."""
    return *levels_of(group), group if len(group) > SUBCLASS_CHARS else ""
