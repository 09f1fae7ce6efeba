"""The median pendency of all US patents, by sector of technology and year of filing."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from patentstream_models.columns.ragged import rows_of
from patentstream_models.columns.types import Days, Doubles, Ints
from patentstream_models.features.classes import Classes
from patentstream_models.patents.cpc import SUBCLASS_CHARS, levels_of

YEAR_DAYS = 365.25
ALL_SECTORS = "All"
_PERIOD_YEARS = 5

# WIPO's five sectors, approximated by CPC prefixes. The longest prefix decides.
_PREFIXES = {
    "Electrical engineering": "H G06 G08C G09F G09G G10L G11 G16",
    "Instruments": "G A61",
    "Chemistry": "C A01H A01N A21 A23 A61K A61P A61Q B01 B03 B04 B05 B08 B09 B22 B32 B81 B82",
    "Mechanical engineering": "B F D A01 A22 G21",
    "Other fields": "A E B42 B43 B44 D06F F25D G10",
}
SECTORS = tuple(_PREFIXES)
_SECTOR_OF = {prefix: at for at, text in enumerate(_PREFIXES.values()) for prefix in text.split()}

MedianCurve = tuple[list[float], list[float]]
"""Years of filing, and the median days to grant in each."""
Levels = dict[str, MedianCurve]
"""The curve of each sector, and that of `ALL_SECTORS`."""


def sector_shares(classes: Classes) -> Doubles:
    """Each filing's share in each of `SECTORS`. The office's main class, if any, takes all."""
    groups, (group, share, sizes) = classes.shares
    width = len(SECTORS) + 1
    cell = rows_of(sizes) * width + _sectors_of(groups)[group]
    blended = np.bincount(cell, share, len(sizes) * width).reshape(-1, width)
    of_main = _sectors_of(classes.main)[:, None] == np.arange(width)
    return np.where(classes.is_from_office[:, None], of_main, blended)[:, :-1]


def _sectors_of(symbols: Sequence[str]) -> Ints:
    return np.array([_sector_of(symbol[:SUBCLASS_CHARS]) for symbol in symbols], np.int64)


@lru_cache(maxsize=4_096)
def _sector_of(subclass: str) -> int:
    """Its place in `SECTORS`, or the place after the last if it has none."""
    prefixes = reversed(levels_of(subclass))
    return next((_SECTOR_OF[prefix] for prefix in prefixes if prefix in _SECTOR_OF), len(SECTORS))


def years_of(days: Days) -> Doubles:
    """Each day as a fractional year, rounded to the middle of its month."""
    return 1970 + np.add(days.astype("datetime64[M]").view(np.int64), 0.5) / 12


class Population:
    """Interpolates the median pendency by sector and year of filing."""

    def __init__(self, levels: Levels) -> None:
        # A sector without a curve of its own is like all patents.
        names = (ALL_SECTORS, *SECTORS)
        self._curves = [np.array(levels.get(name, levels[ALL_SECTORS]), float) for name in names]

    def log_levels(self, sectors: Doubles, years: Doubles) -> tuple[Doubles, Doubles]:
        """The logarithm of the median days of all patents, and what each filing's sectors add.

        Beyond the table's ends the level stays flat: the calendar is never extrapolated.
        """
        logs = np.log([np.interp(years, curve[0], curve[1]) for curve in self._curves])
        return logs[0], ((logs[1:] - logs[0]) * sectors.T).sum(0)


def filing_years_of_peers(levels: Levels, grant_years: Doubles) -> Doubles:
    """When the median patent that was granted at each of these times had been filed."""
    curve = levels[ALL_SECTORS]
    return grant_years - np.interp(grant_years, _grant_years(curve), curve[1]) / YEAR_DAYS


def known_before(levels: Levels, year: int) -> Levels:
    """The levels known before `year`, for a backtest. Sectors, which pool 5 years, are omitted."""
    curve = levels[ALL_SECTORS]
    known = max(1, int((_grant_years(curve) < year).sum()))
    return {ALL_SECTORS: (curve[0][:known], curve[1][:known])}


def levels_of_sectors(cells: Mapping[tuple[str, int], tuple[float, float]]) -> Levels:
    """From the median and the count of grants, by sector and first year of a five-year period."""
    last_period = max(period for _, period in cells)
    pooled: dict[str, dict[float, list[tuple[float, float]]]] = defaultdict(dict)
    for (sector, period), cell in cells.items():
        # The last period has only begun.
        granted_around = period + (0.5 if period == last_period else _PERIOD_YEARS / 2)
        for name in {sector, ALL_SECTORS}:
            pooled[name].setdefault(granted_around, []).append(cell)
    return {
        sector: _curve({year: _weighted_mean(each) for year, each in periods.items()})
        for sector, periods in sorted(pooled.items())
    }


def with_yearly_medians(levels: Levels, medians: Mapping[int, float]) -> Levels:
    """Sets the medians of these grant years. Other years stay, as do the sectors' ratios."""
    overall = levels[ALL_SECTORS]
    kept = {
        granted: days
        for granted, days in zip(_grant_years(overall).tolist(), overall[1], strict=True)
        if math.floor(granted) not in medians
    }
    years, days = _curve(kept | {year + 0.5: days for year, days in medians.items()})
    change = days / np.interp(years, *overall)
    return {
        sector: (years, (np.interp(years, *curve) * change).round().tolist())
        for sector, curve in levels.items()
    }


def _curve(by_grant_year: Mapping[float, float]) -> MedianCurve:
    years: list[float] = []
    medians: list[float] = []
    for granted, days in sorted(by_grant_year.items(), reverse=True):
        filed = round(granted - days / YEAR_DAYS, 2)
        # Keep the filing years ascending, even where pendency jumps by more than a year.
        if not years or filed < years[0]:
            years.insert(0, filed)
            medians.insert(0, round(days))
    return years, medians


def _grant_years(curve: MedianCurve) -> Doubles:
    years, days = map(np.array, curve)
    granted: Doubles = years + days / YEAR_DAYS
    return granted


def _weighted_mean(cells: list[tuple[float, float]]) -> float:
    medians, counts = zip(*cells, strict=True)
    return float(np.average(medians, weights=counts))
